#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <map>

#include "base/text.h"
#include "replay/driver/driver.h"

#define OPENCL(name) driver_function<decltype(name)>(library_, #name)

namespace tvtriage {
namespace {

std::string opencl_error_name(cl_int code) {
#define NAMED(code) \
  { code, #code }
  static const std::map<cl_int, std::string> names = {
      NAMED(CL_DEVICE_NOT_AVAILABLE),
      NAMED(CL_COMPILER_NOT_AVAILABLE),
      NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
      NAMED(CL_OUT_OF_RESOURCES),
      NAMED(CL_OUT_OF_HOST_MEMORY),
      NAMED(CL_BUILD_PROGRAM_FAILURE),
      NAMED(CL_MISALIGNED_SUB_BUFFER_OFFSET),
      NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
      NAMED(CL_INVALID_VALUE),
      NAMED(CL_INVALID_COMMAND_QUEUE),
      NAMED(CL_INVALID_MEM_OBJECT),
      NAMED(CL_INVALID_PROGRAM_EXECUTABLE),
      NAMED(CL_INVALID_KERNEL_NAME),
      NAMED(CL_INVALID_ARG_INDEX),
      NAMED(CL_INVALID_ARG_VALUE),
      NAMED(CL_INVALID_ARG_SIZE),
      NAMED(CL_INVALID_KERNEL_ARGS),
      NAMED(CL_INVALID_WORK_GROUP_SIZE),
      NAMED(CL_INVALID_WORK_ITEM_SIZE),
      NAMED(CL_INVALID_OPERATION),
      NAMED(CL_INVALID_BUFFER_SIZE),
      NAMED(CL_INVALID_GLOBAL_WORK_SIZE)};
#undef NAMED
  return names.contains(code) ? names.at(code) : "an error of the vendor's own";
}

// In the form that the signatures know from the errors of runs.
void check_opencl(cl_int code, std::string_view call) {
  if (code != CL_SUCCESS)
    throw StepFailed("{}: OpenCL Error, code={}: {}", call, code, opencl_error_name(code));
}

// `query` takes a size, a buffer and where to put the size, as all of OpenCL's do.
template <typename Query>
std::string queried_text(Query query) {
  std::size_t size = 0;
  if (query(0, nullptr, &size) != CL_SUCCESS) return "";
  std::string text(size, '\0');
  query(size, text.data(), nullptr);
  return std::string(trim(text.substr(0, text.find('\0'))));
}

// A source with these headings is built as in its run: each kernel as a program of its own.
std::vector<std::string> programs_in(const std::string& source) {
  constexpr std::string_view kHeading = "\n// Function: ";
  if (!source.starts_with(kHeading.substr(1))) return {source};
  std::vector<std::string> programs;
  for (std::size_t start = 0; start < source.size();) {
    const std::size_t end = std::min(source.find(kHeading, start), source.size() - 1) + 1;
    programs.push_back(source.substr(start, end - start));
    start = end;
  }
  return programs;
}

class OpenCl final : public Driver {
 public:
  DeviceRecord open(int device_index) override {
    // Oclgrind and layers like it come preloaded.
    if (::dlsym(library_, "clGetPlatformIDs") == nullptr) {
      for (const char* name : {"libOpenCL.so.1", "libOpenCL.so",
                               "/System/Library/Frameworks/OpenCL.framework/OpenCL"}) {
        if ((library_ = ::dlopen(name, RTLD_NOW)) != nullptr) break;
      }
      if (library_ == nullptr)
        throw NotRun("this machine has no OpenCL library").because(proof::kNoDevice);
    }
    choose_device(device_index);
    cl_int code = CL_SUCCESS;
    context_ = OPENCL(clCreateContext)(nullptr, 1, &device_, nullptr, nullptr, &code);
    check_opencl(code, "clCreateContext");
    queue_ = OPENCL(clCreateCommandQueue)(context_, device_, 0, &code);
    check_opencl(code, "clCreateCommandQueue");
    return DeviceRecord(
        {{"device_name", text_of(device_, CL_DEVICE_NAME)},
         {"driver_version", text_of(device_, CL_DRIVER_VERSION)},
         {"max_shared_memory_per_block", figure_of<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE)},
         {"max_threads_per_block", figure_of<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE)}});
  }

  void build(const std::string& source, const Target& /*target*/, DriverReport& report) override {
    for (const std::string& text : programs_in(source)) {
      const char* start = text.c_str();
      cl_int code = CL_SUCCESS;
      cl_program program = OPENCL(clCreateProgramWithSource)(context_, 1, &start, nullptr, &code);
      check_opencl(code, "clCreateProgramWithSource");
      code = OPENCL(clBuildProgram)(program, 1, &device_, nullptr, nullptr, nullptr);
      const std::string said = queried_text([&](auto... answer) {
        return OPENCL(clGetProgramBuildInfo)(program, device_, CL_PROGRAM_BUILD_LOG, answer...);
      });
      report.build_log += said.empty() ? "" : said + "\n";
      check_opencl(code, said + "\nclBuildProgram");
      add_kernels(program, report.kernels);
    }
    takes_images_ = contains(source, "image2d_");
  }

  std::string obstacle() const override {
    return takes_images_ ? "its kernels take images, which replay cannot allocate" : "";
  }

  bool checks_bounds() const override {
    return contains(text_of(device_, CL_DEVICE_NAME), "Oclgrind");
  }

  void allocate(const std::string& contents, std::size_t margin) override {
    cl_int code = CL_SUCCESS;
    cl_mem whole =
        OPENCL(clCreateBuffer)(context_, CL_MEM_READ_WRITE, contents.size(), nullptr, &code);
    check_opencl(code, "clCreateBuffer");
    check_opencl(OPENCL(clEnqueueWriteBuffer)(queue_, whole, CL_TRUE, 0, contents.size(),
                                              contents.data(), 0, nullptr, nullptr),
                 "clEnqueueWriteBuffer");
    cl_mem inner = whole;
    if (margin > 0) {
      const cl_buffer_region region{margin, contents.size() - 2 * margin};
      inner = OPENCL(clCreateSubBuffer)(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &code);
      check_opencl(code, "clCreateSubBuffer");
    }
    buffers_.push_back({whole, inner});
  }

  void launch(const Launch& launch) override {
    if (!kernels_.contains(launch.kernel)) throw NotRun("the source has no {}", launch.kernel);
    cl_kernel kernel = kernels_[launch.kernel];
    cl_uint index = 0;
    for (const auto& [buffer, scalar] : launch.parameters) {
      const void* value =
          buffer ? static_cast<const void*>(&buffers_.at(*buffer).inner) : scalar.data();
      check_opencl(
          OPENCL(clSetKernelArg)(kernel, index++, buffer ? sizeof(void*) : scalar.size(), value),
          "clSetKernelArg");
    }
    std::array<std::size_t, 3> global{};
    for (std::size_t axis = 0; axis < 3; ++axis)
      global[axis] = launch.grid[axis] * launch.block[axis];
    check_opencl(OPENCL(clEnqueueNDRangeKernel)(queue_, kernel, 3, nullptr, global.data(),
                                                launch.block.data(), 0, nullptr, nullptr),
                 "clEnqueueNDRangeKernel");
    check_opencl(OPENCL(clFinish)(queue_), "clFinish");
  }

  std::string read(std::size_t buffer, std::size_t offset, std::size_t size) override {
    std::string bytes(size, '\0');
    check_opencl(OPENCL(clEnqueueReadBuffer)(queue_, buffers_.at(buffer).whole, CL_TRUE, offset,
                                             size, bytes.data(), 0, nullptr, nullptr),
                 "clEnqueueReadBuffer");
    return bytes;
  }

 private:
  struct Buffer {
    cl_mem whole;
    cl_mem inner;
  };

  // GPUs are numbered first.
  void choose_device(int index) {
    constexpr cl_uint kMost = 64;
    std::vector<cl_platform_id> platforms(kMost);
    cl_uint count = 0;
    if (OPENCL(clGetPlatformIDs)(kMost, platforms.data(), &count) != CL_SUCCESS) count = 0;
    platforms.resize(std::min(count, kMost));
    std::vector<cl_device_id> devices;
    for (const cl_device_type type :
         {cl_device_type{CL_DEVICE_TYPE_GPU}, cl_device_type{CL_DEVICE_TYPE_ALL}}) {
      for (cl_platform_id platform : platforms) {
        std::vector<cl_device_id> found(kMost);
        if (OPENCL(clGetDeviceIDs)(platform, type, kMost, found.data(), &count) != CL_SUCCESS)
          continue;
        std::copy_if(found.begin(), found.begin() + std::min(count, kMost),
                     std::back_inserter(devices), [&](cl_device_id each) {
                       return std::count(devices.begin(), devices.end(), each) == 0;
                     });
      }
    }
    if (index < std::ssize(devices)) {
      device_ = devices[index];
      return;
    }
    std::string names;
    for (cl_device_id each : devices)
      names += (names.empty() ? "" : ", ") + text_of(each, CL_DEVICE_NAME);
    throw NotRun("this machine has no OpenCL device {} (it has {})", index,
                 names.empty() ? "none" : names)
        .because(proof::kNoDevice);
  }

  std::string text_of(cl_device_id device, cl_device_info name) const {
    return queried_text(
        [&](auto... answer) { return OPENCL(clGetDeviceInfo)(device, name, answer...); });
  }

  template <typename Number>
  Number figure_of(cl_device_info name) const {
    Number number = 0;
    OPENCL(clGetDeviceInfo)(device_, name, sizeof number, &number, nullptr);
    return number;
  }

  template <typename Number>
  Amount figure_of(cl_kernel kernel, cl_kernel_work_group_info name) const {
    Number number = 0;
    const cl_int code =
        OPENCL(clGetKernelWorkGroupInfo)(kernel, device_, name, sizeof number, &number, nullptr);
    return code == CL_SUCCESS ? Amount(number) : std::nullopt;
  }

  void add_kernels(cl_program program, std::vector<KernelFigures>& figures) {
    cl_uint count = 0;
    check_opencl(OPENCL(clCreateKernelsInProgram)(program, 0, nullptr, &count),
                 "clCreateKernelsInProgram");
    std::vector<cl_kernel> kernels(count);
    if (count == 0) return;
    check_opencl(OPENCL(clCreateKernelsInProgram)(program, count, kernels.data(), nullptr),
                 "clCreateKernelsInProgram");
    for (cl_kernel kernel : kernels) {
      const std::string name = queried_text([&](auto... answer) {
        return OPENCL(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, answer...);
      });
      kernels_[name] = kernel;
      figures.push_back({.name = name,
                         .shared_bytes = figure_of<cl_ulong>(kernel, CL_KERNEL_LOCAL_MEM_SIZE),
                         .max_shared_bytes = figure_of<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE),
                         .max_threads = figure_of<std::size_t>(kernel, CL_KERNEL_WORK_GROUP_SIZE),
                         .private_bytes = figure_of<cl_ulong>(kernel, CL_KERNEL_PRIVATE_MEM_SIZE)});
    }
  }

  void* library_ = RTLD_DEFAULT;
  cl_device_id device_ = nullptr;
  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  std::map<std::string, cl_kernel> kernels_;
  std::vector<Buffer> buffers_;
  bool takes_images_ = false;
};

}  // namespace

std::unique_ptr<Driver> make_opencl_driver() { return std::make_unique<OpenCl>(); }

}  // namespace tvtriage
