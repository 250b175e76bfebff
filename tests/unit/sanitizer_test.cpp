// compute-sanitizer needs a GPU. The end-to-end tests run Oclgrind.
#include "replay/driver/sanitizer.h"

#include "support.h"

namespace tvtriage {
namespace {

TEST(Sanitizer, AnAddressLeadsToTheNameOfItsBuffer) {
  const Program program{
      .arguments = {{"float32", {64}}, {"float32", {64}}},
      .launches = Launches(parse_json(R"([{"kernel": "k", "grid": [1, 1, 1], "block": [64, 1, 1],
                                          "parameters": [{"argument": 1}, {"argument": 0}]}])"))};
  const std::string output =
      allocation_line(0, 0x7f00) + allocation_line(1, 0x7f000) +
      "========= Invalid __global__ read of size 4 bytes\n"
      "=========     and is 1 bytes after the nearest allocation at 0x7f00 of size 256 bytes\n";
  const std::string source =
      "void __launch_bounds__(64) k(float* __restrict__ y_ptr, float* __restrict__ x_ptr) {}";
  EXPECT_TRUE(
      stray_access_in(output, program, source).starts_with("the kernel reads outside `x`\n"));
  EXPECT_EQ(stray_access_in("========= ERROR SUMMARY: 0 errors\n", program, source), "");
}

}  // namespace
}  // namespace tvtriage
