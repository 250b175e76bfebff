#include "replay/buffers.h"

#include <re2/re2.h>

#include <bit>
#include <cmath>
#include <map>

#include "replay/errors.h"

namespace tvtriage {
namespace {

constexpr double kMaxTensorBytes = 2048.0 * kMiB;

std::uint64_t bits_of_one(const DataType& type) {
  constexpr std::uint8_t kFloat = 2;
  constexpr std::uint8_t kBfloat = 4;
  constexpr std::uint8_t kBool = 6;
  if (type.code == kBfloat) return 0x3F80;
  if (type.code != kFloat) return type.code <= kBool ? 1 : 0;
  if (type.bits == 16) return 0x3C00;
  return type.bits == 32 ? std::bit_cast<std::uint32_t>(1.0F) : std::bit_cast<std::uint64_t>(1.0);
}

}  // namespace

DataType DataType::parse(std::string_view name) {
  // DLPack's type codes. Names that end in "#" take a width.
  static const std::map<std::string, DataType> kinds = {{"int#", {0}},
                                                        {"uint#", {1}},
                                                        {"float#", {2}},
                                                        {"bfloat#", {4}},
                                                        {"bool", {6, 8}},
                                                        {"float8_e3m4", {7, 8}},
                                                        {"float8_e4m3", {8, 8}},
                                                        {"float8_e4m3b11fnuz", {9, 8}},
                                                        {"float8_e4m3fn", {10, 8}},
                                                        {"float8_e4m3fnuz", {11, 8}},
                                                        {"float8_e5m2", {12, 8}},
                                                        {"float8_e5m2fnuz", {13, 8}},
                                                        {"float8_e8m0fnu", {14, 8}},
                                                        {"float6_e2m3fn", {15, 6}},
                                                        {"float6_e3m2fn", {16, 6}},
                                                        {"float4_e2m1fn", {17, 4}}};
  static const RE2 form(R"((?:(bool|float\d_\w+?)|([a-z]+)(\d{1,2}))(?:x(\d{1,4}))?)");
  std::string fixed;
  std::string sized;
  std::string bits;
  std::string lanes;
  RE2::FullMatch(std::string(name), form, &fixed, &sized, &bits, &lanes);
  const auto found = kinds.find(fixed.empty() ? sized + "#" : fixed);
  if (found == kinds.end()) throw NotRun("replay cannot allocate an argument of type '{}'", name);
  DataType type = found->second;
  if (!bits.empty()) type.bits = static_cast<std::uint8_t>(std::stoi(bits));
  if (!lanes.empty()) type.lanes = static_cast<std::uint16_t>(std::stoi(lanes));
  return type;
}

std::uint64_t size_of(const Argument& tensor) {
  const DataType type = DataType::parse(tensor.dtype);
  double bytes = std::ceil(type.bits * type.lanes / 8.0);
  for (const std::int64_t extent : tensor.shape) {
    if (extent < 0) throw NotRun("one of its arguments has no fixed shape");
    bytes *= static_cast<double>(extent);
  }
  if (!(bytes <= kMaxTensorBytes)) throw NotRun("replay cannot fill a buffer of over 2 GiB");
  return static_cast<std::uint64_t>(bytes);
}

std::string little_endian(std::uint64_t bits, std::size_t size) {
  std::string bytes;
  for (; bytes.size() < size; bits >>= 8) bytes += static_cast<char>(bits);
  return bytes;
}

std::string ones(const Argument& tensor) {
  const DataType type = DataType::parse(tensor.dtype);
  const std::string one = little_endian(bits_of_one(type), std::max(type.bits / 8, 1));
  std::string bytes(size_of(tensor), '\0');
  for (std::size_t index = 0; index < bytes.size(); ++index) bytes[index] = one[index % one.size()];
  return bytes;
}

std::string read_input(const fs::path& tensors, std::size_t number, const Argument& tensor) {
  return read_file(tensors / fmt::format("input-{}", number), size_of(tensor));
}

void write_output(const fs::path& tensors, std::size_t number, std::string_view bytes) {
  write_file(tensors / fmt::format("output-{}", number), bytes);
}

}  // namespace tvtriage
