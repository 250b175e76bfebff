#include "triage/logs/markers.h"

#include "triage/literal_scanner.h"
#include "triage/traceback.h"

namespace tvtriage {
namespace {

LiteralScanner make_scanner() {
  const std::initializer_list<std::pair<std::string_view, Marker>> words = {
      {"FLOPS: ", Marker::kNumberedResult},
      {"Current/Best:", Marker::kProgress},
      {" programs to measure", Marker::kBatch},
      {" programs for measure", Marker::kBatch},
      {"Trial #", Marker::kTrial},
      {" sample(s) to builder", Marker::kSentToBuilder},
      {"Build errors: ", Marker::kBuildErrors},
      {"load_module ", Marker::kLoad},
      {"Load module from ", Marker::kLoad},
      {"all_cost", Marker::kTotalCost},
      {"],None,", Marker::kConfig},
      {"# from tvm.script", Marker::kModule},
      {"@I.ir_module", Marker::kModule},
      {"@tvm.script.ir_module", Marker::kModule},
      {kTracebackHeader, Marker::kTraceback},
      {"\", line ", Marker::kFrame},
      {"[bt] (0)", Marker::kFrame},
      {"Error: ", Marker::kException},
      {"Error('", Marker::kException},
      {"Error(\"", Marker::kException},
      {"Exception: ", Marker::kException},
      {"Check failed", Marker::kException},
      {"(error_type:", Marker::kException},
  };
  std::vector<LiteralScanner::Literal> literals;
  for (const auto& [text, marker] : words) {
    literals.push_back({std::string(text), static_cast<int>(marker)});
  }
  return LiteralScanner(std::move(literals));
}

}  // namespace

Markers find_markers(std::string_view text, std::size_t from) {
  static const LiteralScanner scanner = make_scanner();
  Markers found;
  text.remove_prefix(from);
  scanner.scan(text, [&](const LiteralScanner::Literal& literal, std::size_t offset) {
    if (!text.substr(offset).starts_with(literal.text)) return true;
    if (static_cast<Marker>(literal.id) >= Marker::kTraceback) {
      found.signs |= 1U << literal.id;
      return true;
    }
    found.divider = static_cast<Marker>(literal.id);
    found.begin = from + offset;
    found.end = found.begin + literal.text.size();
    return false;
  });
  return found;
}

}  // namespace tvtriage
