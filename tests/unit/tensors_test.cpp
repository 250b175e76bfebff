#include "replay/buffers.h"

#include <cmath>
#include <cstring>

#include "support.h"

namespace tvtriage {
namespace {

template <typename Number>
std::string verdict_on_numbers(const char* dtype, const std::vector<Number>& output,
                               const std::vector<Number>& expected) {
  const auto bytes = [](const std::vector<Number>& numbers) {
    return std::string(reinterpret_cast<const char*>(numbers.data()),
                       numbers.size() * sizeof(Number));
  };
  const std::vector<Argument> arguments = {{dtype, {2, std::ssize(output) / 2}}};
  return error_of([&] { compare(arguments, {bytes(output)}, {.outputs = {bytes(expected)}}); });
}

TEST(TensorsTest, TheFirstIndexThatDiffersIsNamed) {
  EXPECT_THAT(verdict_on_numbers<float>("float32", {1, 2, 3.1F, NAN}, {1, 2, 3, 4}),
              HasSubstr("at index [1, 0]: 3.0999999 instead of 3 (2 of 4 elements"));
  EXPECT_THAT(verdict_on_numbers<std::int8_t>("int8", {0, -3}, {0, -4}),
              HasSubstr("-3 instead of -4"));
  EXPECT_THAT(verdict_on_numbers<std::int64_t>("int64", {0, (1LL << 60) + 1}, {0, 1LL << 60}),
              HasSubstr("[1, 0]"));
}

TEST(TensorsTest, RoundingNearZeroAndAnswersThatAreNoNumberPass) {
  EXPECT_EQ(verdict_on_numbers<float>("float32", {100.01F, 0.001F, -100, 7}, {100, 0, -100, NAN}),
            "no error");
}

TEST(TensorsTest, TheToleranceFitsTheType) {
  // One, and a little more.
  EXPECT_EQ(verdict_on_numbers<std::uint16_t>("float16", {0x3C00, 0x3C0A}, {0x3C00, 0x3C00}),
            "no error");
  EXPECT_THAT(verdict_on_numbers<std::uint16_t>("float16", {0x3C00, 0x3D00}, {0x3C00, 0x3C00}),
              HasSubstr("1.25 instead of 1"));
  EXPECT_EQ(verdict_on_numbers<std::uint16_t>("bfloat16", {0x3F80, 0x3F88}, {0x3F80, 0x3F80}),
            "no error");
  EXPECT_THAT(verdict_on_numbers<double>("float64", {1, 1.000001}, {1, 1}),
              HasSubstr("tolerance 1e-09"));
}

TEST(TensorsTest, InputsFollowTheSeedAndAreNeverZero) {
  const std::vector<Argument> arguments = {{"float32", {1000}}, {"bool", {3}}, {"int8x4", {2}}};
  const Buffers inputs = seeded_inputs(arguments, {1});
  EXPECT_EQ(inputs, seeded_inputs(arguments, {1}));
  EXPECT_NE(inputs, seeded_inputs(arguments, {2}));
  EXPECT_EQ(inputs[1].size() + inputs[2].size(), 11);
  std::vector<float> values(1000);
  std::memcpy(values.data(), inputs[0].data(), inputs[0].size());
  EXPECT_EQ(*std::min_element(values.begin(), values.end()), -1);
  EXPECT_EQ(*std::max_element(values.begin(), values.end()), 1);
  EXPECT_EQ(std::count(values.begin(), values.end(), 0), 0);
}

TEST(TensorsTest, WhatCannotBeFilledOrComparedIsRefused) {
  EXPECT_THAT(error_of([] { size_of({"float32", {1LL << 40, 1LL << 40}}); }), HasSubstr("2 GiB"));
  EXPECT_THAT(error_of([] {
                require_comparable({{"float8_e5m2", {1}}});
              }),
              HasSubstr("float8_e5m2"));
}

}  // namespace
}  // namespace tvtriage
