#include "triage/inspection/kernel.h"

#include <algorithm>
#include <map>

namespace tvtriage {
namespace {

Amount product_of(const std::array<Amount, 3>& extents) {
  std::int64_t product = 1;
  for (const Amount& extent : extents) {
    if (!extent || __builtin_mul_overflow(product, *extent, &product)) return std::nullopt;
  }
  return product;
}

bool is_text(char byte) { return (byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\t'; }

}  // namespace

std::string_view target_kind_of(Language language) {
  constexpr std::array<std::string_view, 5> kKinds = {"", "cuda", "opencl", "metal", "webgpu"};
  return kKinds.at(static_cast<std::size_t>(language));
}

Amount Kernel::shared_bytes() const {
  if (!static_shared_bytes || !dynamic_shared_bytes) return std::nullopt;
  return *static_shared_bytes + *dynamic_shared_bytes;
}

Amount Kernel::blocks() const { return product_of(grid); }

std::vector<Kernel> embedded_kernels(std::string_view object) {
  constexpr std::size_t kShortestSource = 24;
  std::map<std::string, Kernel> by_name;  // a module may hold a kernel both alone and with the rest
  for (const auto* start = object.begin(); start != object.end();) {
    const auto* end = std::find_if_not(start, object.end(), is_text);
    const std::string_view text(start, end);
    if (text.size() >= kShortestSource && text.size() <= kMaxSourceSize &&
        text.find('{') != std::string_view::npos) {
      for (const Kernel& kernel : kernels_in(text)) by_name.emplace(kernel.name, kernel);
    }
    start = std::find_if(end, object.end(), is_text);
  }
  std::vector<Kernel> kernels;
  kernels.reserve(by_name.size());
  for (auto& [name, kernel] : by_name) kernels.push_back(std::move(kernel));
  return kernels;
}

void add_launches(const Launches& launches, std::vector<Kernel>& kernels) {
  for (const KernelLaunch& launch : launches.items()) {
    auto kernel = std::find_if(kernels.begin(), kernels.end(),
                               [&](const Kernel& each) { return each.name == launch.kernel; });
    if (kernel == kernels.end()) kernel = kernels.insert(kernel, {.name = launch.kernel});
    if (!kernel->static_shared_bytes) kernel->static_shared_bytes = launch.static_shared_bytes;
    const Amount dynamic = launch.dynamic_shared_bytes;
    // Of several launches, the largest counts.
    if (kernel->takes_dynamic)
      kernel->dynamic_shared_bytes =
          dynamic ? std::max(kernel->dynamic_shared_bytes, dynamic) : dynamic;
    kernel->threads = std::max(kernel->threads, product_of(launch.block));
    if (product_of(launch.grid) >= kernel->blocks()) kernel->grid = launch.grid;
  }
}

}  // namespace tvtriage
