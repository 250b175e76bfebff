#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tvtriage {

using Symbols = std::set<std::string, std::less<>>;

// One ELF or Mach-O image. Empty text and absent values mean that the file does not say.
struct ObjectFile {
  enum class Format { kElf, kMachO };
  enum class Role { kObject, kLibrary, kExecutable, kOther };

  std::string name;  // within an archive
  Format format = Format::kElf;
  Role role = Role::kOther;
  std::string machine;
  std::optional<int> e_machine;  // ELF's number for it
  int bits = 0;
  bool big_endian = false;
  std::string abi;
  std::string float_abi;
  std::optional<bool> position_independent;

  bool has_symbol_table = false;
  Symbols exports;
  Symbols hidden;  // visible only to objects in the same link
  Symbols undefined;
  Symbols optional;  // those of `undefined` that are weak
  std::vector<std::string> needed;

  // As C spells it: Mach-O puts an underscore first.
  std::string_view c_name(std::string_view symbol) const {
    return format == Format::kMachO && symbol.starts_with('_') ? symbol.substr(1) : symbol;
  }
};

inline std::string_view name_of(ObjectFile::Format format) {
  return format == ObjectFile::Format::kElf ? "ELF" : "Mach-O";
}

bool is_elf(std::string_view bytes);
bool is_mach_o(std::string_view bytes);

// These throw Error if the file is cut off or damaged. A fat Mach-O file has several images.
ObjectFile read_elf(std::string_view bytes);
std::vector<ObjectFile> read_mach_o(std::string_view bytes);

// "AArch64" for 183.
std::string machine_name(int e_machine);
// For `uname -m`, or one of our own names. Nothing if it is neither.
std::optional<int> machine_number(std::string_view name);

}  // namespace tvtriage
