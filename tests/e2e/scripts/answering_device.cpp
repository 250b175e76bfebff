// A device for TVM's runtime that keeps its data in host memory, and logs each question.
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/reflection/registry.h>
#include <tvm/runtime/device_api.h>

#include <cstdlib>
#include <cstring>
#include <fstream>

namespace {

using tvm::Device;
namespace runtime = tvm::runtime;

class AnsweringDevice : public runtime::DeviceAPI {
 public:
  void GetAttr(Device /*device*/, runtime::DeviceAttrKind kind, tvm::ffi::Any* answer) final {
    std::ofstream(QUESTIONS, std::ios::app) << kind << "\n";
    if (kind == runtime::kExist) *answer = 1;
    if (kind == runtime::kMaxThreadsPerBlock) *answer = 192;
    if (kind == runtime::kMaxSharedMemoryPerBlock) *answer = 24576;
    if (kind == runtime::kDeviceName) *answer = tvm::ffi::String("Test GPU");
  }
  void SetDevice(Device /*device*/) final {}
  void StreamSync(Device /*device*/, TVMStreamHandle /*stream*/) final {}
  void* AllocDataSpace(Device /*device*/, size_t size, size_t alignment,
                       DLDataType /*type*/) final {
    return std::aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
  }
  void FreeDataSpace(Device /*device*/, void* data) final { std::free(data); }
  void CopyDataFromTo(DLTensor* from, DLTensor* to, TVMStreamHandle /*stream*/) final {
    std::memcpy(to->data, from->data, tvm::ffi::GetDataSize(*from));
  }
};

TVM_FFI_STATIC_INIT_BLOCK() {
  tvm::ffi::reflection::GlobalDef().def("device_api.ext_dev", []() -> void* {
    static AnsweringDevice device;
    return &device;
  });
}

}  // namespace
