#include "triage/logs/line_keywords.h"

#include "triage/logs/error_lines.h"
#include "triage/logs/log_format.h"
#include "triage/matching/traceback.h"

namespace tvtriage {
namespace {

constexpr int kFirstFormatId = static_cast<int>(Sign::kCount);

std::vector<LiteralScanner::Literal> with_signs(std::vector<LiteralScanner::Literal> literals,
                                                const Catalogue& catalogue) {
  const auto add = [&](Sign sign, std::string_view text) {
    literals.push_back({std::string(text), static_cast<int>(sign)});
  };
  add(Sign::kTraceback, kTracebackHeader);
  for (const char* text : {"\", line ", "[bt] (0)"}) add(Sign::kFrame, text);
  for (const char* text : {"Error: ", "Error('", "Error(\"", "Exception: ", "Check failed"})
    add(Sign::kException, text);
  for (const std::string& text : traceback_style().exception_keywords) {
    if (text.size() >= LiteralScanner::kMinLength) add(Sign::kException, text);
  }
  for (const std::string_view text : error_keywords()) add(Sign::kErrorWord, text);
  for (const LiteralScanner::Literal& known : catalogue.literals()) {
    if (known.id >= 0) add(Sign::kKnownWords, known.text);
  }
  return literals;
}

}  // namespace

KeywordFinder::KeywordFinder(const Catalogue& catalogue)
    : of_formats_(list_format_keywords()),
      everything_(with_signs(of_formats_.literals(), catalogue)),
      signs_of_any_line_(catalogue.is_fully_indexed() ? 0
                                                      : FoundKeywords::bit_of(Sign::kKnownWords)),
      catalogue_(catalogue) {}

std::vector<LiteralScanner::Literal> KeywordFinder::list_format_keywords() {
  std::vector<LiteralScanner::Literal> literals;
  for (const auto& [tuner, format] : tuner_code<LogFormat>()) {
    for (auto& [text, id] : format->keywords()) {
      literals.push_back({std::move(text), kFirstFormatId + static_cast<int>(literals.size())});
      format_keywords_.emplace_back(format, id);
    }
  }
  return literals;
}

[[gnu::always_inline]] inline FoundKeywords KeywordFinder::scan(const LiteralScanner& scanner,
                                                                std::string_view text,
                                                                std::size_t from,
                                                                unsigned signs) const {
  FoundKeywords found{.signs = signs};
  text.remove_prefix(from);
  scanner.scan(text, [&](const LiteralScanner::Literal& literal, std::size_t offset) {
    // The scanner ignores case, but all keywords except the signatures' must match exactly.
    const auto sign = static_cast<Sign>(literal.id);
    if (sign != Sign::kKnownWords && !text.substr(offset).starts_with(literal.text)) return true;
    if (literal.id < kFirstFormatId) {
      found.signs |= FoundKeywords::bit_of(sign);
      return true;
    }
    std::tie(found.format, found.id) = format_keywords_[literal.id - kFirstFormatId];
    found.begin = from + offset;
    found.end = found.begin + literal.text.size();
    return false;
  });
  return found;
}

FoundKeywords KeywordFinder::find(std::string_view text, std::size_t from) const {
  if (catalogue_.is_short_message(text)) return {.signs = FoundKeywords::bit_of(Sign::kKnownWords)};
  return scan(everything_, text, from, signs_of_any_line_);
}

FoundKeywords KeywordFinder::find_format_keyword(std::string_view text, std::size_t from) const {
  return scan(of_formats_, text, from, 0);
}

}  // namespace tvtriage
