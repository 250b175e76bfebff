// A libcuda.so.1 that runs nothing and prints each launch. cuda.h checks its declarations.
#if __has_include(<cuda.h>)
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>

// NOLINTBEGIN(readability-identifier-naming, performance-no-int-to-ptr)
namespace {

std::map<CUdeviceptr, int> numbers_by_start;

CUresult log(const std::string& line) {
  if (const char* path = std::getenv("LAUNCHES"))
    std::ofstream(path, std::ios::app) << line << "\n";
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* /*device*/, int ordinal) {
  return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* /*context*/, CUdevice /*device*/) {
  return CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext /*context*/) { return CUDA_SUCCESS; }
CUresult cuCtxSynchronize() {
  return std::getenv("FAULTY_GPU") != nullptr ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}
CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = error == CUDA_ERROR_ILLEGAL_ADDRESS     ? "CUDA_ERROR_ILLEGAL_ADDRESS"
          : error == CUDA_ERROR_NO_BINARY_FOR_GPU ? "CUDA_ERROR_NO_BINARY_FOR_GPU"
          : error == CUDA_ERROR_INVALID_VALUE     ? "CUDA_ERROR_INVALID_VALUE"
                                                  : "CUDA_ERROR_UNKNOWN";
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetName(char* name, int size, CUdevice /*device*/) {
  std::snprintf(name, size, "Pretend GPU");
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute kind, CUdevice /*device*/) {
  *value = std::map<int, int>{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 8},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 6},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 49152},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
       101376}}.at(kind);
  return CUDA_SUCCESS;
}
CUresult cuModuleLoadData(CUmodule* /*module*/, const void* image) {
  // A fat binary's first entry has its architecture at byte 44.
  if (const auto* words = static_cast<const unsigned*>(image); words[0] == 0xBA55ED50)
    return words[11] == 86 ? CUDA_SUCCESS : CUDA_ERROR_NO_BINARY_FOR_GPU;
  return std::memcmp(image, "\177ELF", 4) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule /*module*/, const char* name) {
  *function = reinterpret_cast<CUfunction>(::strdup(name));
  return CUDA_SUCCESS;
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute kind, CUfunction /*function*/) {
  *value = 32;
  return kind == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuFuncSetAttribute(CUfunction /*function*/, CUfunction_attribute kind, int /*value*/) {
  if (kind == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) return log("large clusters");
  return kind == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? log("opts in")
                                                                 : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuMemAlloc(CUdeviceptr* start, size_t size) {
  *start = reinterpret_cast<CUdeviceptr>(std::malloc(size));
  numbers_by_start.emplace(*start, numbers_by_start.size());
  return CUDA_SUCCESS;
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  std::memcpy(reinterpret_cast<void*>(to), from, size);
  return CUDA_SUCCESS;
}
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  std::memcpy(to, reinterpret_cast<void*>(from), size);
  return CUDA_SUCCESS;
}
CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream /*stream*/, void** parameters, void** /*extra*/) {
  const auto buffer = [&](int index) {
    return std::prev(numbers_by_start.upper_bound(*static_cast<CUdeviceptr*>(parameters[index])))
        ->second;
  };
  std::FILE* log = std::fopen(std::getenv("LAUNCHES"), "a");
  std::fprintf(log, "%s %u,%u,%u %u,%u,%u %u: %d %d\n", reinterpret_cast<char*>(function), grid_x,
               grid_y, grid_z, block_x, block_y, block_z, shared, buffer(0), buffer(1));
  std::fclose(log);
  return CUDA_SUCCESS;
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction /*function*/,
                          void** /*parameters*/, void** /*extra*/) {
  std::string line =
      std::to_string(config->gridDimX) + " blocks of " + std::to_string(config->blockDimX);
  for (unsigned index = 0; index < config->numAttrs; ++index) {
    const CUlaunchAttribute& each = config->attrs[index];
    if (each.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      line += ", clusters of " + std::to_string(each.value.clusterDim.x) + " by " +
              std::to_string(each.value.clusterDim.y);
    if (each.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && each.value.cooperative == 1)
      line += ", cooperative";
  }
  return log(line);
}
// NOLINTEND(readability-identifier-naming, performance-no-int-to-ptr)
#endif
