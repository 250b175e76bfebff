#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "bundle/records.h"

// The contents of a kernel's arguments, as little-endian bytes.
namespace tvtriage {

using Buffers = std::vector<std::string>;

// Throws NotRun for an unknown type, a shape that is not fixed, or more than 2 GiB.
std::uint64_t size_of(const Argument& tensor);

// The same on every machine. Floats are small multiples of a power of two, so that sums are exact
// in most orders; wide integers are 1 to 3, since they may be indices or divisors. Types that
// `compare` cannot read are zeros.
Buffers seeded_inputs(const std::vector<Argument>& arguments, std::uint64_t seed);

// What the arguments must hold after one run on the seeded inputs.
struct Expectation {
  std::uint64_t seed = 0;
  std::optional<double> tolerance;  // absent: by the arguments' types
  Buffers outputs;
  fs::path dump_stem;  // if set, `compare` writes all tensors to STEM-input-0.npy and so on
};

// Throws NotRun unless `compare` can read every type.
void require_comparable(const std::vector<Argument>& arguments);
// Throws StepFailed, with the first index that differs.
void compare(const std::vector<Argument>& arguments, const Buffers& outputs,
             const Expectation& expected);

}  // namespace tvtriage
