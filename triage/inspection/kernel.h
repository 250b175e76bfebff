#pragma once

#include <array>
#include <cstdint>
#include <optional>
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
  // WGSL and OpenCL get the size at launch too, though their source has the array.
  bool takes_dynamic = true;

  Amount shared_bytes() const;
  Amount blocks() const;
};

std::vector<Kernel> kernels_in(std::string_view source);
// A built module may hold its OpenCL, Metal or WGSL kernels as source.
std::vector<Kernel> embedded_kernels(std::string_view object);

// Adds a candidate's `launches` to its kernels, and those of which there is no source.
void add_launches(const Launches& launches, std::vector<Kernel>& kernels);

}  // namespace tvtriage
