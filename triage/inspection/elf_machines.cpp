#include "triage/inspection/elf_machines.h"

#include <algorithm>
#include <array>
#include <map>
#include <vector>

namespace tvtriage::elf {
namespace {

const std::map<int, std::vector<std::uint64_t>>& absolute_relocations() {
  static const std::map<int, std::vector<std::uint64_t>> types = {
      {kX86, {1}},                  // 32
      {kX8664, {1, 10, 11}},        // 64, 32, 32S
      {kArm, {2, 43, 44, 47, 48}},  // ABS32, MOVW and MOVT in Arm and Thumb
      {kAArch64, {257, 258, 263, 264, 265, 266, 267, 268, 269}},  // ABS64, ABS32, MOVW_UABS_*
      {kRiscV, {1, 2, 26, 27, 28}},                               // 32, 64, HI20, LO12_*
      {kHexagon, {4, 5, 6, 17}},                                  // LO16, HI16, 32, 32_6_X
  };
  return types;
}

std::uint64_t take_uleb(const CheckedBytes& bytes, std::uint64_t& at) {
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift = std::min(shift + 7, 63U)) {
    const std::uint64_t byte = bytes.number(at++, 1);
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
}

std::string float_abi_in_file_attributes(const CheckedBytes& attributes) {
  constexpr std::uint64_t kCpuRawName = 4;
  constexpr std::uint64_t kCpuName = 5;
  constexpr std::uint64_t kVfpArguments = 28;
  constexpr std::uint64_t kCompatibility = 32;
  for (std::uint64_t at = 0; at < attributes.size();) {
    const std::uint64_t tag = take_uleb(attributes, at);
    const bool is_text =
        tag == kCpuRawName || tag == kCpuName || (tag > kCompatibility && tag % 2 == 1);
    const std::uint64_t value = is_text ? 0 : take_uleb(attributes, at);
    if (is_text || tag == kCompatibility) at += attributes.text(at).size() + 1;
    if (tag == kVfpArguments && value != 0) return value == 1 ? "hard" : "";
  }
  return "soft";
}

}  // namespace

bool knows_relocations(int machine) { return absolute_relocations().contains(machine); }

bool is_absolute(int machine, std::uint64_t relocation_type) {
  const std::vector<std::uint64_t>& types = absolute_relocations().at(machine);
  return std::find(types.begin(), types.end(), relocation_type) != types.end();
}

std::string float_abi_in_flags(int machine, std::uint64_t flags) {
  constexpr std::array<const char*, 4> kRiscVAbis = {"soft", "single", "double", "quad"};
  if (machine == kRiscV) return kRiscVAbis.at(flags >> 1 & 3);
  if (machine == kArm && (flags & 0x600) != 0) return (flags & 0x400) != 0 ? "hard" : "soft";
  return "";
}

// 'A', then for each vendor: a length, its name, and for "aeabi" a tag, a length and attributes.
std::string float_abi_in_arm_attributes(const CheckedBytes& section) {
  constexpr std::uint64_t kTagAt = 10;
  constexpr std::uint64_t kHeaderSize = 5;
  for (std::uint64_t at = 1; at < section.size();) {
    const CheckedBytes vendor = section.part(at, section.number(at, 4));
    if (vendor.text(4) == "aeabi" && vendor.number(kTagAt, 1) == 1) {
      return float_abi_in_file_attributes(
          vendor.part(kTagAt + kHeaderSize, vendor.number(kTagAt + 1, 4) - kHeaderSize));
    }
    at += vendor.size();
  }
  return "";
}

}  // namespace tvtriage::elf
