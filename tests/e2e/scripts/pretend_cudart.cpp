// The calls that TVM's CUDA runtime makes of libcudart, for the GPU of pretend_cuda.cpp. With
// NO_GPU set, there is none.
#if __has_include(<cuda_runtime_api.h>)
#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <map>

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorName(cudaError_t /*error*/) { return "cudaErrorNoDevice"; }

const char* cudaGetErrorString(cudaError_t /*error*/) {
  return "no CUDA-capable device is detected";
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = std::getenv("NO_GPU") == nullptr ? 1 : 0;
  return *count == 1 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr kind, int /*device*/) {
  *value = std::map<int, int>{{cudaDevAttrComputeCapabilityMajor, 8},
                              {cudaDevAttrComputeCapabilityMinor, 6},
                              {cudaDevAttrMaxThreadsPerBlock, 1024},
                              {cudaDevAttrMaxSharedMemoryPerBlock, 49152}}[kind];
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** start, size_t size) {
  *start = std::aligned_alloc(256, (size + 255) / 256 * 256);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind /*kind*/,
                            cudaStream_t /*stream*/) {
  std::memcpy(to, from, size);
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t /*start*/, cudaEvent_t /*end*/) {
  *milliseconds = 1;
  return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
#endif
