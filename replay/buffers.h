#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.h"
#include "bundle/records.h"

// The contents of a kernel's arguments, as little-endian bytes.
namespace tvtriage {

// As DLPack numbers it.
struct DataType {
  std::uint8_t code = 0;
  std::uint8_t bits = 0;
  std::uint16_t lanes = 1;

  // "float32", "int8x4". Throws NotRun.
  static DataType parse(std::string_view name);
  bool operator==(const DataType&) const = default;
};

// Throws NotRun for an unknown type, a shape that is not fixed, or more than 2 GiB.
std::uint64_t size_of(const Argument& tensor);

std::string little_endian(std::uint64_t bits, std::size_t size);

// Every element is one, which is safe as an index and as a divisor. Unusual types are zero.
std::string ones(const Argument& tensor);

// The files through which a check's Python and a back end pass tensors.
std::string read_input(const fs::path& tensors, std::size_t number, const Argument& tensor);
void write_output(const fs::path& tensors, std::size_t number, std::string_view bytes);

}  // namespace tvtriage
