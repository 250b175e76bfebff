#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "bundle/details.h"

namespace tvtriage {

constexpr std::uint64_t kMaxSourceSize = 32 * kMiB;

enum class Language { kUnknown, kCuda, kOpenCl, kMetal, kWgsl };

// The kind of target that has such kernels: "cuda", "webgpu".
std::string_view target_kind_of(Language language);

// What one block (work-group, threadgroup) of a device function needs.
struct Kernel {
  std::string name;
  Language language = Language::kUnknown;
  Amount static_shared_bytes;
  Amount dynamic_shared_bytes;  // given at launch
  Amount threads;
  std::array<Amount, 3> grid;
  // False if the source already declares all shared memory. WGSL and OpenCL launches repeat that
  // size, which must not be counted twice.
  bool takes_dynamic = true;

  Amount shared_bytes() const;
  Amount blocks() const;
};

std::vector<Kernel> kernels_in(std::string_view source);
// A built module may hold its OpenCL, Metal or WGSL kernels as source.
std::vector<Kernel> embedded_kernels(std::string_view object);

// Fills in `kernels` from a candidate's `launches`, adding an entry for any kernel without source.
void add_launches(const Launches& launches, std::vector<Kernel>& kernels);

}  // namespace tvtriage
