#include "triage/logs/line_keywords.h"

#include "triage/matching/traceback.h"

namespace tvtriage {
namespace {

std::vector<LiteralScanner::Literal> words_up_to(Keyword last) {
  const std::initializer_list<std::pair<std::string_view, Keyword>> words = {
      {"FLOPS: ", Keyword::kNumberedResult},
      {"Current/Best:", Keyword::kProgress},
      {" programs to measure", Keyword::kBatch},
      {" programs for measure", Keyword::kBatch},
      {"Trial #", Keyword::kTrial},
      {" sample(s) to builder", Keyword::kSentToBuilder},
      {"Build errors: ", Keyword::kBuildErrors},
      {"load_module ", Keyword::kLoad},
      {"Load module from ", Keyword::kLoad},
      {"all_cost", Keyword::kTotalCost},
      {"],None,", Keyword::kConfig},
      {"# from tvm.script", Keyword::kModule},
      {"@I.ir_module", Keyword::kModule},
      {"@tvm.script.ir_module", Keyword::kModule},
      {kTracebackHeader, Keyword::kTraceback},
      {"\", line ", Keyword::kFrame},
      {"[bt] (0)", Keyword::kFrame},
      {"Error: ", Keyword::kException},
      {"Error('", Keyword::kException},
      {"Error(\"", Keyword::kException},
      {"Exception: ", Keyword::kException},
      {"Check failed", Keyword::kException},
      {"(error_type:", Keyword::kException},
  };
  std::vector<LiteralScanner::Literal> literals;
  for (const auto& [text, keyword] : words) {
    if (keyword <= last) literals.push_back({std::string(text), static_cast<int>(keyword)});
  }
  return literals;
}

std::vector<LiteralScanner::Literal> all_words(const Catalogue& catalogue) {
  std::vector<LiteralScanner::Literal> literals = words_up_to(Keyword::kException);
  for (const LiteralScanner::Literal& known : catalogue.literals()) {
    if (known.id >= 0) literals.push_back({known.text, static_cast<int>(Keyword::kKnownWords)});
  }
  return literals;
}

FoundKeywords scan(const LiteralScanner& scanner, std::string_view text, std::size_t from,
                   unsigned signs) {
  FoundKeywords found{.signs = signs};
  text.remove_prefix(from);
  scanner.scan(text, [&](const LiteralScanner::Literal& literal, std::size_t offset) {
    const auto keyword = static_cast<Keyword>(literal.id);
    if (keyword != Keyword::kKnownWords && !text.substr(offset).starts_with(literal.text))
      return true;
    if (keyword >= Keyword::kTraceback) {
      found.signs |= FoundKeywords::bit_of(keyword);
      return true;
    }
    found.divider = keyword;
    found.begin = from + offset;
    found.end = found.begin + literal.text.size();
    return false;
  });
  return found;
}

}  // namespace

KeywordFinder::KeywordFinder(const Catalogue& catalogue)
    : everything_(all_words(catalogue)),
      dividers_(words_up_to(Keyword::kModule)),
      signs_of_any_line_(
          catalogue.is_fully_indexed() ? 0 : FoundKeywords::bit_of(Keyword::kKnownWords)) {}

FoundKeywords KeywordFinder::find(std::string_view text, std::size_t from) const {
  return scan(everything_, text, from, signs_of_any_line_);
}

FoundKeywords KeywordFinder::find_divider(std::string_view text, std::size_t from) const {
  return scan(dividers_, text, from, 0);
}

}  // namespace tvtriage
