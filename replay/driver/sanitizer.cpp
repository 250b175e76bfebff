#include "replay/driver/sanitizer.h"

#include <re2/re2.h>

#include "base/process.h"
#include "base/text.h"
#include "replay/driver/plan.h"

namespace tvtriage {
namespace {

std::optional<std::size_t> buffer_in(const std::string& report, const std::string& output) {
  // Oclgrind numbers buffers from 1, in an address's top 16 bits. An access before one borrows.
  constexpr int kOffsetBits = 48;
  std::uint64_t address = 0;
  if (RE2::PartialMatch(report, "at global memory address 0x([0-9a-f]+)", RE2::Hex(&address)))
    return ((address + (std::uint64_t{1} << (kOffsetBits - 1))) >> kOffsetBits) - 1;
  std::size_t buffer = 0;
  if (RE2::PartialMatch(report, "nearest allocation at 0x([0-9a-f]+)", RE2::Hex(&address)) &&
      RE2::PartialMatch(output, fmt::format(R"(buffer (\d+) is at {:#x}\n)", address), &buffer))
    return buffer;
  return std::nullopt;
}

// The name that a kernel's source gives it.
std::string name_of_buffer(std::size_t buffer, const Program& program, const std::string& source) {
  for (const Launch& launch : plan_launches(program.launches, program.arguments).launches) {
    std::string parameters;
    RE2::PartialMatch(source, R"(\b)" + RE2::QuoteMeta(launch.kernel) + R"(\(([^()]*)\))",
                      &parameters);
    re2::StringPiece rest(parameters);
    std::string name;
    for (const Launch::Parameter& each : launch.parameters) {
      if (!RE2::FindAndConsume(&rest, R"((\w+?)(?:_ptr)?\s*(?:,|$))", &name)) break;
      if (each.buffer == buffer) return name;
    }
  }
  return "";
}

}  // namespace

std::vector<std::string> sanitizer_for(std::string_view driver) {
  const std::string program = driver == "cuda" ? "compute-sanitizer" : "oclgrind";
  if (!output_of({program, "--version"}, 30)) return {};
  return {program};
}

std::string allocation_line(std::size_t buffer, std::uint64_t address) {
  return fmt::format("buffer {} is at {:#x}\n", buffer, address);
}

std::string stray_access_in(const std::string& output, const Program& program,
                            const std::string& source) {
  constexpr std::size_t kLongest = 2000;
  re2::StringPiece start;
  std::string access;
  if (!RE2::PartialMatch(output, R"((Invalid (?:__\w+__ )?(read|write) of size))", &start, &access))
    return "";
  std::string report = output.substr(start.data() - output.data(), kLongest);
  report.resize(std::min(report.find("\n\n"), report.size()));
  const std::optional<std::size_t> buffer = buffer_in(report, output);
  const std::string name = buffer ? name_of_buffer(*buffer, program, source) : "";
  return name.empty() ? report
                      : fmt::format("the kernel {}s outside `{}`\n{}", access, name, report);
}

}  // namespace tvtriage
