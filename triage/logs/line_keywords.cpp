#include "triage/logs/line_keywords.h"

#include "triage/matching/traceback.h"

namespace tvtriage {
namespace {

std::vector<LiteralScanner::Literal> words_up_to(Marker last) {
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
    if (marker <= last) literals.push_back({std::string(text), static_cast<int>(marker)});
  }
  return literals;
}

std::vector<LiteralScanner::Literal> all_words(const Catalogue& catalogue) {
  std::vector<LiteralScanner::Literal> literals = words_up_to(Marker::kException);
  for (const LiteralScanner::Literal& known : catalogue.literals()) {
    if (known.id >= 0) literals.push_back({known.text, static_cast<int>(Marker::kKnownWords)});
  }
  return literals;
}

Markers scan(const LiteralScanner& scanner, std::string_view text, std::size_t from,
             unsigned signs) {
  Markers found{.signs = signs};
  text.remove_prefix(from);
  scanner.scan(text, [&](const LiteralScanner::Literal& literal, std::size_t offset) {
    const auto marker = static_cast<Marker>(literal.id);
    if (marker != Marker::kKnownWords && !text.substr(offset).starts_with(literal.text))
      return true;
    if (marker >= Marker::kTraceback) {
      found.signs |= Markers::bit_of(marker);
      return true;
    }
    found.divider = marker;
    found.begin = from + offset;
    found.end = found.begin + literal.text.size();
    return false;
  });
  return found;
}

}  // namespace

MarkerFinder::MarkerFinder(const Catalogue& catalogue)
    : everything_(all_words(catalogue)),
      dividers_(words_up_to(Marker::kModule)),
      signs_of_any_line_(catalogue.is_fully_indexed() ? 0 : Markers::bit_of(Marker::kKnownWords)) {}

Markers MarkerFinder::find(std::string_view text, std::size_t from) const {
  return scan(everything_, text, from, signs_of_any_line_);
}

Markers MarkerFinder::find_divider(std::string_view text, std::size_t from) const {
  return scan(dividers_, text, from, 0);
}

}  // namespace tvtriage
