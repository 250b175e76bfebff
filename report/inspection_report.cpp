#include "report/inspection_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "base/text.h"
#include "report/findings_report.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxNames = 24;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string name_of(Language language) {
  constexpr std::array<const char*, 5> kNames = {"", "CUDA", "OpenCL", "Metal", "WGSL"};
  return kNames.at(static_cast<std::size_t>(language));
}

const char* name_of(ObjectFile::Role role) {
  constexpr std::array<const char*, 4> kNames = {"object", "shared library", "executable", "file"};
  return kNames.at(static_cast<std::size_t>(role));
}

std::string amount_text(Amount amount) { return amount ? with_commas(*amount) : "unknown"; }

template <typename Names>
std::string names_text(const Names& names) {
  if (names.empty()) return "none";
  const std::size_t shown = std::min(names.size(), kMaxNames);
  std::string text =
      fmt::format("{}", fmt::join(names.begin(), std::next(names.begin(), shown), ", "));
  return shown == names.size() ? text : fmt::format("{} and {} more", text, names.size() - shown);
}

std::string object_text(const ObjectFile& object, Style style) {
  std::string text =
      style.strong(fmt::format("{}{}{} {}", object.name, object.name.empty() ? "" : ": ",
                               name_of(object.format), name_of(object.role))) +
      "\n";
  text += row("Machine",
              fmt::format("{}{}, {}-bit, {}-endian", object.machine,
                          object.e_machine ? fmt::format(" (e_machine {})", *object.e_machine) : "",
                          object.bits, object.big_endian ? "big" : "little"));
  text += row("ABI", object.abi) + row("Float ABI", object.float_abi);
  const char* placement =
      object.position_independent == true ? "position-independent" : "not position-independent";
  text += row("Code", object.position_independent.has_value() ? placement : "");
  if (!object.has_symbol_table) return text + row("Symbols", "unknown: it has no table of them");
  text += prose_row("Exports", names_text(object.exports)) +
          prose_row("Undefined", names_text(object.undefined));
  return object.role == ObjectFile::Role::kObject
             ? text
             : text + prose_row("Needs", names_text(object.needed));
}

Json object_json(const ObjectFile& object) {
  Json json;
  json["name"] = text_or_null(object.name);
  json["format"] = name_of(object.format);
  json["type"] = name_of(object.role);
  json["machine"] = object.machine;
  json["e_machine"] = or_null(object.e_machine);
  json["bits"] = object.bits;
  json["byte_order"] = object.big_endian ? "big" : "little";
  json["abi"] = text_or_null(object.abi);
  json["float_abi"] = text_or_null(object.float_abi);
  json["position_independent"] = or_null(object.position_independent);
  json["exports"] = object.has_symbol_table ? Json(object.exports) : Json();
  json["undefined"] = object.has_symbol_table ? Json(object.undefined) : Json();
  json["needed"] = object.needed;
  return json;
}

}  // namespace

std::string kernels_text(const std::vector<Kernel>& kernels) {
  std::string text;
  for (const Kernel& kernel : kernels) {
    const std::string parts =
        kernel.dynamic_shared_bytes == 0
            ? ""
            : fmt::format(" (static {}, dynamic {})", amount_text(kernel.static_shared_bytes),
                          amount_text(kernel.dynamic_shared_bytes));
    const std::string grid = kernel.blocks() ? fmt::format("{} x {} x {}", *kernel.grid[0],
                                                           *kernel.grid[1], *kernel.grid[2])
                                             : "unknown";
    text += row(
        text.empty() ? "Kernels" : "",
        fmt::format("{}: shared bytes {}{}; threads {}; grid {}", kernel.name,
                    amount_text(kernel.shared_bytes()), parts, amount_text(kernel.threads), grid));
  }
  return text;
}

Json kernels_json(const std::vector<Kernel>& kernels) {
  Json all = Json::array();
  for (const Kernel& kernel : kernels) {
    Json& json = all.emplace_back();
    json["name"] = kernel.name;
    json["language"] = text_or_null(name_of(kernel.language));
    json["shared_bytes"] = or_null(kernel.shared_bytes());
    json["static_shared_bytes"] = or_null(kernel.static_shared_bytes);
    json["dynamic_shared_bytes"] = or_null(kernel.dynamic_shared_bytes);
    json["threads"] = or_null(kernel.threads);
    for (const Amount& extent : kernel.grid) json["grid"].push_back(or_null(extent));
  }
  return all;
}

std::string inspection_text(std::string_view name, const Artifact& artifact,
                            const std::vector<Finding>& findings, Style style) {
  std::string text = style.strong(name) + "\n";
  for (const ObjectFile& object : artifact.objects) text += object_text(object, style);
  if (!artifact.unread.empty()) text += prose_row("Not read", names_text(artifact.unread));
  if (!artifact.kernels.empty())
    text += style.strong(name_of(artifact.kernels.front().language) + " source") + "\n";
  text += kernels_text(artifact.kernels);
  for (const Finding& finding : findings) {
    const Diagnosis& diagnosis = finding.diagnosis;
    text += fmt::format("\n{}{}\n{}{}", style.bad(diagnosis.cause->id), qualifiers_text(finding),
                        paragraph(diagnosis.cause->title + ".", 2), diagnosis_text(diagnosis));
  }
  return text;
}

Json inspection_json(const Artifact& artifact, const std::vector<Finding>& findings) {
  Json report = new_report();
  if (!artifact.objects.empty()) {
    report["machine"] = fmt::format("{}", fmt::join(artifact.machines(), ", "));
    const ObjectFile& first = artifact.objects.front();
    if (first.e_machine && artifact.machines().size() == 1) report["e_machine"] = *first.e_machine;
    if (first.has_symbol_table) {
      report["exports"] = artifact.exports();
      report["undefined"] = artifact.undefined();
    }
    for (const ObjectFile& object : artifact.objects)
      report["objects"].push_back(object_json(object));
  }
  if (artifact.is_archive) report["unread"] = artifact.unread;
  report["kernels"] = kernels_json(artifact.kernels);
  report["findings"] = findings_json(findings);
  return report;
}

}  // namespace tvtriage
