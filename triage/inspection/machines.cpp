#include <fmt/format.h>

#include <array>

#include "triage/inspection/object_file.h"

namespace tvtriage {
namespace {

struct Machine {
  int number;
  std::string_view name;
  std::array<std::string_view, 2> uname_starts;
};

constexpr std::array<Machine, 10> kMachines = {{
    {3, "x86", {"i386", "i686"}},
    {8, "MIPS", {"mips"}},
    {20, "PowerPC"},
    {21, "PowerPC64", {"ppc64"}},
    {40, "32-bit Arm", {"armv"}},
    {62, "x86-64", {"x86_64", "amd64"}},
    {164, "Hexagon"},
    {183, "AArch64", {"aarch64", "arm64"}},
    {243, "RISC-V", {"riscv"}},
    {258, "LoongArch", {"loongarch"}},
}};

}  // namespace

std::string machine_name(int e_machine) {
  for (const Machine& machine : kMachines) {
    if (machine.number == e_machine) return std::string(machine.name);
  }
  return fmt::format("ELF machine {}", e_machine);
}

std::optional<int> machine_number(std::string_view name) {
  for (const Machine& machine : kMachines) {
    if (machine.name == name) return machine.number;
    for (const std::string_view start : machine.uname_starts) {
      if (!start.empty() && name.starts_with(start)) return machine.number;
    }
  }
  return std::nullopt;
}

}  // namespace tvtriage
