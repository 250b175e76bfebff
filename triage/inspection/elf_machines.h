#pragma once

#include <cstdint>
#include <string>

#include "triage/inspection/checked_bytes.h"

// The processor-specific parts of ELF.
namespace tvtriage::elf {

constexpr int kX86 = 3;
constexpr int kArm = 40;
constexpr int kX8664 = 62;
constexpr int kHexagon = 164;
constexpr int kAArch64 = 183;
constexpr int kRiscV = 243;

bool knows_relocations(int machine);
// Whether the relocation puts a fixed address into code or constants.
bool is_absolute(int machine, std::uint64_t relocation_type);

// "hard", "soft", or RISC-V's "single", "double" and "quad". Empty if the flags do not say.
std::string float_abi_in_flags(int machine, std::uint64_t flags);
// Arm object files give their float ABI only in the .ARM.attributes section.
std::string float_abi_in_arm_attributes(const CheckedBytes& section);

}  // namespace tvtriage::elf
