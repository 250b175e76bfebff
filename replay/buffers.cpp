#include "replay/buffers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>
#include <random>

#include "base/text.h"
#include "tuners/tvm/rpc/codec.h"
#include "replay/step_log.h"

namespace tvtriage {
namespace {

constexpr double kMaxTensorBytes = 2048.0 * kMiB;

// One scalar type.
struct Element {
  enum class Kind { kSigned, kUnsigned, kBool, kFloat, kOther };

  Kind kind = Kind::kOther;
  std::size_t bytes = 1;
  int fraction_bits = 0;
  int input_steps = 1;  // of a float: inputs are multiples of one over this, up to one
  double tolerance = 0;

  int exponent_bits() const { return static_cast<int>(8 * bytes) - 1 - fraction_bits; }
  int bias() const { return (1 << (exponent_bits() - 1)) - 1; }
};

rpc::DataType type_of(const Argument& tensor) {
  try {
    return rpc::DataType::parse(tensor.dtype);
  } catch (const Error& error) {
    throw NotRun("{}", error.what());
  }
}

Element element_of(const Argument& tensor) {
  using enum Element::Kind;
  const auto [code, bits, lanes] = type_of(tensor);
  const std::size_t bytes = bits / 8;
  if (code == 6 || (code == 1 && bits == 1)) return {kBool};
  if (code <= 1 && bits >= 8 && std::has_single_bit(bits))
    return {code == 0 ? kSigned : kUnsigned, bytes};
  if (code == 4 && bits == 16) return {kFloat, bytes, 7, 2, 1e-1};
  if (code == 2 && bits == 16) return {kFloat, bytes, 10, 4, 2e-2};
  if (code == 2 && bits == 32) return {kFloat, bytes, 23, 64, 1e-3};
  if (code == 2 && bits == 64) return {kFloat, bytes, 52, 64, 1e-9};
  return {};
}

// `value` must be a normal number that the type holds exactly.
std::uint64_t float_bits(const Element& element, double value) {
  int exponent = 0;
  const double fraction = 2 * std::frexp(std::abs(value), &exponent) - 1;
  return (value < 0 ? std::uint64_t{1} << (8 * element.bytes - 1) : 0) |
         static_cast<std::uint64_t>(exponent - 1 + element.bias()) << element.fraction_bits |
         static_cast<std::uint64_t>(std::ldexp(fraction, element.fraction_bits));
}

std::vector<std::uint64_t> input_values(const Element& element, bool positive) {
  using enum Element::Kind;
  if (element.kind == kOther) return {0};
  if (element.kind == kBool) return {0, 1};
  if (element.kind != kFloat && element.bytes > 1) return {1, 2, 3};
  std::vector<std::uint64_t> values;
  for (int step = 1; step <= (element.kind == kFloat ? element.input_steps : 8); ++step) {
    for (const int signed_step : {step, element.kind == kUnsigned ? 255 - step : -step}) {
      if (positive && signed_step < 0) continue;
      values.push_back(element.kind == kFloat
                           ? float_bits(element, 1.0 * signed_step / element.input_steps)
                           : static_cast<std::uint64_t>(signed_step));
    }
  }
  return values;
}

std::uint64_t bits_at(const Element& element, std::string_view buffer, std::size_t index) {
  std::uint64_t bits = 0;
  for (std::size_t byte = element.bytes; byte-- > 0;)
    bits = bits << 8 | static_cast<unsigned char>(buffer[index * element.bytes + byte]);
  return bits;
}

double value_at(const Element& element, std::string_view buffer, std::size_t index) {
  const std::uint64_t bits = bits_at(element, buffer, index);
  const auto unused = static_cast<int>(64 - 8 * element.bytes);
  if (element.kind == Element::Kind::kSigned)
    return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
  if (element.kind != Element::Kind::kFloat) return static_cast<double>(bits);
  const int all_ones = 2 * element.bias() + 1;
  const int exponent = static_cast<int>(bits >> element.fraction_bits) & all_ones;
  const std::uint64_t one = std::uint64_t{1} << element.fraction_bits;
  const std::uint64_t fraction = bits & (one - 1);
  double size = std::ldexp(static_cast<double>(fraction + (exponent == 0 ? 0 : one)),
                           std::max(exponent, 1) - element.bias() - element.fraction_bits);
  if (exponent == all_ones) size = fraction == 0 ? INFINITY : NAN;
  return (bits << unused >> 63) != 0 ? -size : size;
}

// The rounding error of a sum goes with its terms, not with a result that happens to be near zero.
double typical_size(const Element& element, std::string_view buffer) {
  const std::size_t count = buffer.size() / element.bytes;
  std::vector<double> sizes;
  for (std::size_t index = 0; index < count; index += (count / 10'000) | 1) {
    const double size = std::abs(value_at(element, buffer, index));
    if (size > 0 && std::isfinite(size)) sizes.push_back(size);
  }
  if (sizes.empty()) return 0;
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::nth_element(sizes.begin(), middle, sizes.end());
  return *middle;
}

std::vector<std::int64_t> position_of(const Argument& tensor, std::size_t index) {
  auto rest = static_cast<std::int64_t>(index / type_of(tensor).lanes);
  std::vector<std::int64_t> position(tensor.shape.size());
  for (std::size_t axis = position.size(); axis-- > 0; rest /= tensor.shape[axis])
    position[axis] = rest % tensor.shape[axis];
  return position;
}

// A long sum in 16 bits can be far off in the unscheduled workload too. Its worst error, against
// the widened one, says how far a right answer may be.
struct ErrorBound {
  Element element;
  std::string_view exact;
  double slack = 0;
};

ErrorBound error_bound_for(const Argument& tensor, std::string_view expected,
                           std::string_view wide) {
  const Element element = element_of(tensor);
  if (wide.empty() || element.kind != Element::Kind::kFloat) return {element, expected};
  ErrorBound bound{element_of(widened({tensor}).front()), wide};
  for (std::size_t index = 0; index < expected.size() / element.bytes; ++index) {
    const double error =
        std::abs(value_at(element, expected, index) - value_at(bound.element, wide, index));
    if (std::isfinite(error)) bound.slack = std::max(bound.slack, 2 * error);
  }
  return bound;
}

// Gives what is wrong, or nothing.
std::string compare_one(const Argument& tensor, std::string_view output, std::string_view expected,
                        std::string_view wide, double tolerance) {
  if (output == expected) return "";
  const Element element = element_of(tensor);
  const bool is_float = element.kind == Element::Kind::kFloat;
  const auto [exact_element, exact, slack] = error_bound_for(tensor, expected, wide);
  const double floor = is_float ? typical_size(exact_element, exact) : 0;
  const std::size_t count = expected.size() / element.bytes;
  std::size_t first = 0;
  std::int64_t wrong = 0;
  for (std::size_t index = count; index-- > 0;) {
    if (bits_at(element, output, index) == bits_at(element, expected, index)) continue;
    const double wanted = value_at(exact_element, exact, index);
    const double error = std::abs(value_at(element, output, index) - wanted);
    // Fast maths is free to give anything where the exact answer is no number.
    if (is_float &&
        (!std::isfinite(wanted) || error <= slack + tolerance * (std::abs(wanted) + floor)))
      continue;
    first = index;
    ++wrong;
  }
  if (wrong == 0) return "";
  return fmt::format("at index [{}]: {:.9g} instead of {:.9g} ({} of {} elements, tolerance {:g})",
                     fmt::join(position_of(tensor, first), ", "), value_at(element, output, first),
                     value_at(exact_element, exact, first), wrong, count, is_float ? tolerance : 0);
}

bool is_narrow_float(const Argument& tensor) {
  const Element element = element_of(tensor);
  return element.kind == Element::Kind::kFloat && element.bytes == 2;
}

// NumPy has no bfloat16, so that goes as its bits.
std::string as_npy(const Argument& tensor, const std::string& data) {
  const rpc::DataType type = type_of(tensor);
  const Element element = element_of(tensor);
  const char kind = element.kind == Element::Kind::kBool ? 'b'
                    : type.code == 4                     ? 'u'
                                                         : "iuf"[type.code];
  std::string shape;
  for (const std::int64_t extent : tensor.shape) shape += fmt::format("{},", extent);
  if (type.lanes > 1) shape += fmt::format("{},", type.lanes);
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({})}}",
                                   kind, element.bytes, shape);
  header.append(63 - (header.size() + 10) % 64, ' ') += '\n';
  return rpc::Writer()
      .raw("\x93NUMPY")
      .integer<std::uint16_t>(1)
      .integer(static_cast<std::uint16_t>(header.size()))
      .raw(header)
      .raw(data)
      .bytes();
}

void dump(const std::vector<Argument>& arguments, const Buffers& outputs,
          const Expectation& expected) {
  const Buffers inputs = seeded_inputs(arguments, expected.seed);
  for (const auto& [role, buffers] : {std::pair("input", &inputs), std::pair("output", &outputs),
                                      std::pair("expected", &expected.outputs)}) {
    for (std::size_t number = 0; number < arguments.size(); ++number) {
      write_file(fmt::format("{}-{}-{}.npy", expected.dump_stem.native(), role, number),
                 as_npy(arguments[number], buffers->at(number)));
    }
  }
}

}  // namespace

std::uint64_t size_of(const Argument& tensor) {
  const rpc::DataType type = type_of(tensor);
  double bytes = std::ceil(type.bits * type.lanes / 8.0);
  for (const std::int64_t extent : tensor.shape) {
    if (extent < 0) throw NotRun("one of its arguments has no fixed shape");
    bytes *= static_cast<double>(extent);
  }
  if (!(bytes <= kMaxTensorBytes)) throw NotRun("replay cannot fill a buffer of over 2 GiB");
  return static_cast<std::uint64_t>(bytes);
}

Buffers seeded_inputs(const std::vector<Argument>& arguments, Seed seed) {
  std::mt19937_64 chance(seed.number);  // the standard fixes its output, but not a distribution's
  Buffers buffers;
  for (const Argument& tensor : arguments) {
    const Element element = element_of(tensor);
    const std::vector<std::uint64_t> values = input_values(element, seed.positive);
    std::string& buffer = buffers.emplace_back(size_of(tensor), '\0');
    for (std::size_t offset = 0; offset < buffer.size(); offset += element.bytes) {
      const std::uint64_t bits = values[chance() % values.size()];
      for (std::size_t byte = 0; byte < element.bytes; ++byte)
        buffer[offset + byte] = static_cast<char>(bits >> (8 * byte));
    }
  }
  return buffers;
}

void require_comparable(const std::vector<Argument>& arguments) {
  for (const Argument& tensor : arguments) {
    if (element_of(tensor).kind == Element::Kind::kOther)
      throw NotRun("--check cannot compare values of type {}", tensor.dtype);
  }
}

void compare(const std::vector<Argument>& arguments, const Buffers& outputs,
             const Expectation& expected) {
  if (!expected.dump_stem.empty()) dump(arguments, outputs, expected);
  // A float32 output is no better than the float16 steps before it.
  double tolerance = 0;
  for (const Argument& tensor : arguments)
    tolerance = std::max(tolerance, element_of(tensor).tolerance);
  for (std::size_t number = 0; number < arguments.size(); ++number) {
    if (outputs.at(number).size() != expected.outputs.at(number).size())
      throw NotRun("argument {} has another size in the reference", number);
    const bool has_wide = !expected.wide_outputs.empty();
    const std::string fault = compare_one(
        arguments[number], outputs[number], expected.outputs[number],
        has_wide ? std::string_view(expected.wide_outputs.at(number)) : std::string_view(),
        expected.tolerance.value_or(tolerance));
    if (fault.empty()) continue;
    const bool is_doubtful =
        !has_wide && std::any_of(arguments.begin(), arguments.end(), is_narrow_float);
    throw StepFailed("argument {} differs from the {}reference {}", number,
                     is_doubtful ? "16-bit " : "", fault);
  }
}

std::vector<Argument> widened(std::vector<Argument> arguments) {
  for (Argument& tensor : arguments) {
    if (is_narrow_float(tensor)) tensor.dtype.replace(0, tensor.dtype.find("16") + 2, "float32");
  }
  return arguments;
}

Buffers widened(const std::vector<Argument>& arguments, Buffers buffers) {
  for (std::size_t number = 0; number < arguments.size(); ++number) {
    if (!is_narrow_float(arguments[number])) continue;
    const Element element = element_of(arguments[number]);
    rpc::Writer wide;
    for (std::size_t index = 0; index < buffers[number].size() / 2; ++index)
      wide.integer(std::bit_cast<std::uint32_t>(
          static_cast<float>(value_at(element, buffers[number], index))));
    buffers[number] = wide.bytes();
  }
  return buffers;
}

double share_not_finite(const std::vector<Argument>& arguments, const Buffers& buffers) {
  double largest = 0;
  for (std::size_t number = 0; number < arguments.size(); ++number) {
    const Element element = element_of(arguments[number]);
    const std::size_t count =
        element.kind == Element::Kind::kFloat ? buffers[number].size() / element.bytes : 0;
    double found = 0;
    for (std::size_t index = 0; index < count; ++index)
      found += std::isfinite(value_at(element, buffers[number], index)) ? 0 : 1;
    if (count > 0) largest = std::max(largest, found / static_cast<double>(count));
  }
  return largest;
}

}  // namespace tvtriage
