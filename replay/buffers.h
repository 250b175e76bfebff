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

struct Seed {
  std::uint64_t number = 0;
  bool positive = false;  // for a workload that takes roots or logarithms
};

// The same on every machine. Floats are small multiples of a power of two, so that sums are exact
// in most orders; wide integers are 1 to 3, since they may be indices or divisors. Types that
// `compare` cannot read are zeros.
Buffers seeded_inputs(const std::vector<Argument>& arguments, Seed seed);

// With float32 for each 16-bit float.
std::vector<Argument> widened(std::vector<Argument> arguments);
Buffers widened(const std::vector<Argument>& arguments, Buffers buffers);

// The largest share, among the arguments, of elements that are infinite or no number.
double share_not_finite(const std::vector<Argument>& arguments, const Buffers& buffers);

// What the arguments must hold after one run on the seeded inputs.
struct Expectation {
  Seed seed;
  std::optional<double> tolerance;  // absent: by the arguments' types
  Buffers outputs;
  Buffers wide_outputs;  // of the widened workload; empty if there is none
  fs::path dump_stem;    // if set, `compare` writes all tensors to STEM-input-0.npy and so on
};

// Throws NotRun unless `compare` can read every type.
void require_comparable(const std::vector<Argument>& arguments);
// Throws StepFailed, with the first index that differs.
void compare(const std::vector<Argument>& arguments, const Buffers& outputs,
             const Expectation& expected);

}  // namespace tvtriage
