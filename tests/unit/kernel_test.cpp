#include "support.h"
#include "triage/inspection/proofs.h"

namespace tvtriage {
namespace {

constexpr Amount kUnknown;

Kernel cuda_kernel(const std::string& body, const std::string& before = "") {
  return kernels_in(before + "extern \"C\" __global__ void __launch_bounds__(96) k(float* a) {" +
                    body + "}")
      .at(0);
}

Amount shared_in(const std::string& head, const std::string& body) {
  return kernels_in(head + " {" + body + "}").at(0).shared_bytes();
}

TEST(Kernels, CudaPadsEachArrayToItsAlignment) {
  EXPECT_EQ(cuda_kernel("__shared__ signed char a[3]; __shared__ float4 b[2];").shared_bytes(), 48);
  EXPECT_EQ(cuda_kernel("__shared__ half a[3]; __shared__ alignas(64) unsigned short b[2][4];")
                .shared_bytes(),
            80);
  EXPECT_EQ(cuda_kernel("volatile __shared__ __align__(8) nv_bfloat162 a[2], b[1];").shared_bytes(),
            12);
  EXPECT_EQ(cuda_kernel("__shared__ float3 a[2];").shared_bytes(), 24);
  EXPECT_EQ(cuda_kernel("float a[64];").shared_bytes(), 0);
  EXPECT_EQ(cuda_kernel("").threads, 96);
}

TEST(Kernels, VectorsOfThreeTakeFourLanesUnlessPacked) {
  EXPECT_EQ(shared_in("__kernel void k()", "__local float3 a[2]; __local uchar16 b[1];"), 48);
  EXPECT_EQ(shared_in("kernel void k(device float* p)", "threadgroup packed_half3 a[2];"), 12);
}

TEST(Kernels, WgslGivesEachKernelTheVariablesBeforeIt) {
  const std::vector<Kernel> kernels = kernels_in(
      "var<workgroup> a : array<vec4<f16>, 3>;\nvar<workgroup> b : array<f32, 4>;\n"
      "@compute @workgroup_size(8, 4, 1)\nfn one(@builtin(workgroup_id) id : vec3<u32>) { a[0]; }\n"
      "var<workgroup> a : array<f32, 100>;\n@compute @workgroup_size(2)\nfn two() { a[0]; }");
  EXPECT_EQ(kernels.at(0).name, "one");
  EXPECT_EQ(kernels.at(0).shared_bytes(), 48);
  EXPECT_EQ(kernels.at(0).threads, 32);
  EXPECT_EQ(kernels.at(1).shared_bytes(), 400);
}

TEST(Kernels, CommentsPointersAndPrototypesCountForNothing) {
  const std::vector<Kernel> kernels = kernels_in(
      "__kernel void k(__global float* a);\r\n#define X \\\r\n __local float d[9];\r\n"
      "__kernel void k(__global float* a) { // __local float b[9];\r\n /* } */ __local float c[4];"
      " __local float* p = c; ((volatile __local float*)c)[0] = 1; }");
  ASSERT_EQ(kernels.size(), 1);
  EXPECT_EQ(kernels[0].shared_bytes(), 16);
}

TEST(Kernels, WhatCannotBeWorkedOutIsUnknown) {
  EXPECT_EQ(cuda_kernel("__shared__ float a[TILE];").shared_bytes(), kUnknown);
  EXPECT_EQ(cuda_kernel("__shared__ Tile a[4];").shared_bytes(), kUnknown);
  EXPECT_EQ(cuda_kernel("__shared__ Tile<4> a;").shared_bytes(), kUnknown);
  EXPECT_EQ(cuda_kernel("__shared__ float a[99999999999][99999999999];").shared_bytes(), kUnknown);
  EXPECT_EQ(cuda_kernel("f();", "__device__ void f() { __shared__ int s[4]; }").shared_bytes(),
            kUnknown);
  EXPECT_EQ(shared_in("__kernel void k(__local float* scratch)", ""), kUnknown);
  EXPECT_EQ(cuda_kernel("__shared__ void* a[4];").shared_bytes(), kUnknown);
  EXPECT_EQ(cuda_kernel("SH int a[4];", "#define SH __shared__\n").shared_bytes(), kUnknown);
  EXPECT_EQ(cuda_kernel("\n#if A\n__shared__ int a[4];\n#else\n__shared__ int a[8];\n#endif\n")
                .shared_bytes(),
            kUnknown);
  const Kernel cut_off = kernels_in("__kernel void k() { __local float a[4];").at(0);
  EXPECT_EQ(cut_off.shared_bytes(), kUnknown);
  EXPECT_EQ(cut_off.threads, kUnknown);
}

TEST(Kernels, TheLaunchGivesDynamicMemoryAndTheGrid) {
  std::vector<Kernel> kernels = {cuda_kernel("extern __shared__ uchar d[]; __shared__ int s[4];")};
  EXPECT_EQ(kernels[0].shared_bytes(), kUnknown);
  add_launches(
      parse_json(
          R"([{"kernel": "k", "grid": [2, 70000, 1], "block": [8, 12, 1], "dynamic_shared_bytes": 65536}])"),
      kernels);
  EXPECT_EQ(kernels[0].shared_bytes(), 65552);
  const std::vector<Excess> excesses = excesses_of(kernels, device_named("sm_80"));
  ASSERT_EQ(excesses.size(), 1) << "dynamic memory may go past 48 KiB";
  EXPECT_EQ(diagnosis_of(excesses[0], Catalogue::builtin()).facts["axis"], "blockIdx.y");
  EXPECT_EQ(excesses_of(kernels, device_named("sm_75")).at(0).requested, 65552);
}

TEST(Kernels, WgslHasItsDynamicMemoryInTheSourceAlready) {
  std::vector<Kernel> kernels = kernels_in("var<workgroup> a : array<f32, 8>; @compute fn k() {}");
  add_launches(parse_json(R"([{"kernel": "k", "dynamic_shared_bytes": 32}])"), kernels);
  EXPECT_EQ(kernels.at(0).shared_bytes(), 32);
}

TEST(Devices, AnswersComeBeforeTheUsersWordAndThatBeforeTheName) {
  const Device given = {.threads = Limit{384}};
  const Json record = {{"device_name", "QUALCOMM Adreno(TM) 630"},
                       {"max_shared_memory_per_block", 999}};
  const Device device = device_of(record, "opencl", &given);
  EXPECT_EQ(device.shared_bytes->value, 999);
  EXPECT_EQ(device.shared_bytes->source, "asked of the device");
  EXPECT_EQ(device.threads->value, 384);
  EXPECT_EQ(device_of(record, "opencl", nullptr).threads->value, 1024);
}

TEST(Devices, MetalIsKnownByItsNameOrKeyAndCudaByItsVersion) {
  EXPECT_EQ(device_of(DeviceRecord(Json{{"device_name", "Apple A10X GPU"}}), "metal", nullptr)
                .shared_bytes->value,
            16384);
  EXPECT_EQ(
      device_of(DeviceRecord(Json{{"key", "apple-a14"}}), "metal", nullptr).shared_bytes->value,
      32768);
  EXPECT_FALSE(device_of(DeviceRecord(Json{{"key", "iphone"}}), "metal", nullptr).shared_bytes);
  const Device cuda =
      device_of(DeviceRecord({{"compute_version", "8.0"}, {"max_shared_memory_per_block", 49152}}),
                "cuda", nullptr);
  EXPECT_EQ(cuda.static_shared_bytes->value, 49152);
  EXPECT_EQ(cuda.shared_bytes->value, 166912);
}

}  // namespace
}  // namespace tvtriage
