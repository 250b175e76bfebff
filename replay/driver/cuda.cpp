// Compiles with nvcc and launches through the driver's API, whose few declarations are repeated
// here from cuda.h so that tvtriage builds without the toolkit.
#include <fcntl.h>
#include <re2/re2.h>
#include <unistd.h>

#include <cstdlib>

#include "base/host.h"
#include "base/text.h"
#include "replay/driver/driver.h"
#include "replay/driver/sanitizer.h"
#include "triage/inspection/proofs.h"

namespace tvtriage {
namespace {

// CUdevice_attribute.
constexpr int kMaxThreadsPerBlock = 1;
constexpr int kMaxSharedPerBlock = 8;
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;
constexpr int kMaxSharedOptIn = 97;
// CUfunction_attribute.
constexpr int kFunctionMaxThreads = 0;
constexpr int kFunctionMaxDynamicShared = 8;

constexpr int kFunctionAllowsLargeClusters = 14;
constexpr std::size_t kPortableClusterSize = 8;

// CUlaunchAttribute.
struct LaunchAttribute {
  enum Id : int { kCooperative = 2, kClusterDimension = 4 } id;
  alignas(8) std::array<unsigned, 16> value;
};

// CUlaunchConfig.
struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned dynamic_shared_bytes;
  void* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

std::string find_nvcc() {
  std::vector<std::string> choices = {"nvcc"};
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* home = std::getenv(name)) choices.push_back(fmt::format("{}/bin/nvcc", home));
  }
  choices.emplace_back("/usr/local/cuda/bin/nvcc");
  for (const std::string& nvcc : choices) {
    if (output_of({nvcc, "--version"}, 30)) return nvcc;
  }
  throw NotRun("--cuda needs nvcc, on PATH or under CUDA_HOME")
      .because(proof::kMissingTool, {{"tool", "nvcc"}});
}

// From `ptxas -v`: a line that names each entry, then one with what it uses.
std::vector<KernelFigures> ptxas_figures(std::string_view log) {
  std::vector<KernelFigures> kernels;
  for (const std::string_view line : split_lines(log)) {
    const re2::StringPiece text(line.data(), line.size());
    std::string name;
    std::int64_t number = 0;
    if (RE2::PartialMatch(text, "Compiling entry function '([^']+)'", &name))
      kernels.push_back({.name = name, .shared_bytes = 0});
    if (kernels.empty()) continue;
    if (RE2::PartialMatch(text, R"(Used (\d+) registers)", &number))
      kernels.back().registers = number;
    if (RE2::PartialMatch(text, R"((\d+) bytes smem)", &number))
      kernels.back().shared_bytes = number;
    if (RE2::PartialMatch(text, R"((\d+) bytes stack frame)", &number))
      kernels.back().private_bytes = number;
  }
  return kernels;
}

class Cuda final : public Driver {
 public:
  DeviceRecord open(int device_index) override {
    library_ = ::dlopen("libcuda.so.1", RTLD_NOW);
    if (library_ == nullptr) {
      no_gpu_ = "this machine has no NVIDIA driver";
      return {};
    }
    try {
      call("cuInit", 0U);
      call("cuDeviceGet", &device_, device_index);
    } catch (const StepFailed& error) {
      no_gpu_ = fmt::format("this machine has no usable GPU {} ({})", device_index, error.what());
      return {};
    }
    void* context = nullptr;
    call("cuDevicePrimaryCtxRetain", &context, device_);
    call("cuCtxSetCurrent", context);
    std::array<char, 256> name{};
    call("cuDeviceGetName", name.data(), static_cast<int>(name.size()) - 1, device_);
    const int major = attribute(kCapabilityMajor);
    const int minor = attribute(kCapabilityMinor);
    gpu_arch_ = fmt::format("sm_{}{}", major, minor);
    return DeviceRecord({{"device_name", name.data()},
                         {"compute_version", fmt::format("{}.{}", major, minor)},
                         {"max_shared_memory_per_block", attribute(kMaxSharedPerBlock)},
                         {"max_threads_per_block", attribute(kMaxThreadsPerBlock)}});
  }

  void build(const std::string& source, const Target& target, DriverReport& report) override {
    const std::string recorded = text_member(target.json(), "arch");
    // A GPU loads only code for its own architecture, of which "sm_90a" is a form.
    const bool fits = gpu_arch_.empty() || RE2::FullMatch(recorded, gpu_arch_ + "[a-z]?");
    arch_ = fits ? recorded : gpu_arch_;
    if (!RE2::FullMatch(arch_, R"(sm_\d+[a-z]?)"))
      throw NotRun("its target names no architecture, and {}", no_gpu_);
    if (!fits && !recorded.empty())
      report.notes.push_back(
          fmt::format("Compiled for this GPU's {}; the run's target was {}.", arch_, recorded));
    const std::string cubin = compile(source, report);
    if (gpu_arch_.empty()) return;
    call("cuModuleLoadData", &module_, cubin.data());
    for (KernelFigures& figures : report.kernels) {
      int threads = 0;
      call("cuFuncGetAttribute", &threads, kFunctionMaxThreads, function(figures.name));
      figures.max_threads = threads;
      figures.max_shared_bytes =
          std::max(attribute(kMaxSharedOptIn), attribute(kMaxSharedPerBlock));
    }
  }

  std::string obstacle() const override {
    return no_gpu_.empty() ? "" : fmt::format("it compiles for {}, but {}", arch_, no_gpu_);
  }

  void allocate(const std::string& contents, std::size_t margin) override {
    std::uint64_t start = 0;
    call("cuMemAlloc_v2", &start, contents.size());
    call("cuMemcpyHtoD_v2", start, contents.data(), contents.size());
    if (margin == 0) write_fully(STDOUT_FILENO, allocation_line(buffers_.size(), start));
    buffers_.push_back({start, start + margin});
  }

  void launch(const Launch& launch) override {
    void* kernel = function(launch.kernel);
    // Opting in for less would pass a launch that fails in the tuner.
    if (launch.dynamic_shared_bytes >= kCudaDefaultSharedBytes) {
      call("cuFuncSetAttribute", kernel, kFunctionMaxDynamicShared,
           static_cast<int>(std::min<std::size_t>(launch.dynamic_shared_bytes, INT32_MAX)));
    }
    std::vector<const void*> values;
    values.reserve(launch.parameters.size());
    for (const auto& [buffer, scalar] : launch.parameters)
      values.push_back(buffer ? static_cast<const void*>(&buffers_.at(*buffer).inner)
                              : scalar.data());
    const auto size = [](std::size_t each) { return static_cast<unsigned>(each); };
    const auto sizes = [&](const std::array<std::size_t, 3>& each) {
      return std::array{size(each[0]), size(each[1]), size(each[2])};
    };
    const std::vector<LaunchAttribute> attributes = attributes_for(kernel, launch);
    void* const none = nullptr;
    if (attributes.empty()) {  // which drivers before CUDA 11.8 can launch too
      call("cuLaunchKernel", kernel, size(launch.grid[0]), size(launch.grid[1]),
           size(launch.grid[2]), size(launch.block[0]), size(launch.block[1]),
           size(launch.block[2]), size(launch.dynamic_shared_bytes), none, values.data(), none);
    } else {
      const LaunchConfig config{
          sizes(launch.grid), sizes(launch.block),    size(launch.dynamic_shared_bytes), none,
          attributes.data(),  size(attributes.size())};
      call("cuLaunchKernelEx", &config, kernel, values.data(), none);
    }
    call("cuCtxSynchronize");
  }

  std::string read(std::size_t buffer, std::size_t offset, std::size_t size) override {
    std::string bytes(size, '\0');
    call("cuMemcpyDtoH_v2", bytes.data(), buffers_.at(buffer).whole + offset, size);
    return bytes;
  }

 private:
  struct Buffer {
    std::uint64_t whole;
    std::uint64_t inner;
  };

  // The arguments' types must be those of the declaration.
  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    const int code = driver_function<int(Arguments...)>(library_, name)(arguments...);
    if (code == 0) return;
    const char* error = nullptr;
    driver_function<int(int, const char**)>(library_, "cuGetErrorName")(code, &error);
    throw StepFailed("{} failed with error: {}", name,
                     error != nullptr ? error : std::to_string(code));
  }

  std::vector<LaunchAttribute> attributes_for(void* kernel, const Launch& launch) const {
    std::vector<LaunchAttribute> attributes;
    const auto [x, y, z] = launch.cluster;
    if (x * y * z > kPortableClusterSize)
      call("cuFuncSetAttribute", kernel, kFunctionAllowsLargeClusters, 1);
    if (x * y * z > 1) {
      attributes.push_back(
          {LaunchAttribute::kClusterDimension,
           {static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)}});
    }
    if (launch.is_cooperative) attributes.push_back({LaunchAttribute::kCooperative, {1}});
    return attributes;
  }

  int attribute(int kind) const {
    int value = 0;
    call("cuDeviceGetAttribute", &value, kind, device_);
    return value;
  }

  void* function(const std::string& name) const {
    void* found = nullptr;
    call("cuModuleGetFunction", &found, module_, name.c_str());
    return found;
  }

  // With the options that tuners usually give nvcc.
  std::string compile(const std::string& source, DriverReport& report) const {
    const std::string nvcc = find_nvcc();
    report.nvcc = text_member(compiler_versions({{"nvcc", nvcc}})["nvcc"], "version");
    const TempDir folder;
    const fs::path cubin = folder.path() / "device.cubin";
    const fs::path log = folder.path() / "log.txt";
    write_file(folder.path() / "device.cu", source);
    const Fd output = open_file(log, O_WRONLY | O_CREAT);
    const ExitStatus status = wait_for(spawn(
        {.words = {nvcc, "--cubin", "-O3", "-arch=" + arch_, "--use_fast_math",
                   "--expt-relaxed-constexpr", "--ptxas-options=-v", "-o", cubin, "device.cu"},
         .descriptors = {{1, output.get()}, {2, output.get()}},
         .before_exec = [&] {
           [[maybe_unused]] const int failed = ::chdir(folder.path().c_str());
         }}));
    const std::string said = read_file_ends(log, kMiB);
    report.build_log = said;
    report.kernels = ptxas_figures(said);
    if (contains(said, "Unsupported gpu architecture")) {
      throw NotRun("this nvcc cannot compile for {}", arch_)
          .because(proof::kMissingTool, {{"tool", "an nvcc that can"}});
    }
    if (!status.ok()) throw StepFailed("{}nvcc {}", said, describe(process_end_of(status)));
    return read_file(cubin, 512 * kMiB);
  }

  void* library_ = nullptr;
  int device_ = 0;
  std::string no_gpu_;
  std::string gpu_arch_;
  std::string arch_;
  void* module_ = nullptr;
  std::vector<Buffer> buffers_;
};

}  // namespace

std::unique_ptr<Driver> make_cuda_driver() { return std::make_unique<Cuda>(); }

}  // namespace tvtriage
