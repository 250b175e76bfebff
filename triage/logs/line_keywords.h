#pragma once

#include <string_view>
#include <vector>

#include "triage/matching/catalogue.h"
#include "triage/matching/literal_scanner.h"

// Classifies the lines of a log by the keywords found anywhere in them.
namespace tvtriage {

class LogFormat;

// A sign that a line belongs to an error.
enum class Sign {
  kTraceback,
  kFrame,
  kException,
  kKnownWords,  // a literal from a signature's pattern
  kErrorWord,   // see error_lines.h
  kCount,
};

struct FoundKeywords {
  // The first keyword of a tuner's format; `format` is null if there is none.
  const LogFormat* format = nullptr;
  int id = 0;
  std::size_t begin = 0;
  std::size_t end = 0;
  unsigned signs = 0;  // a bit for each sign before that keyword

  static constexpr unsigned bit_of(Sign sign) { return 1U << static_cast<unsigned>(sign); }
  bool has(Sign sign) const { return (signs & bit_of(sign)) != 0; }
  bool has_exception_syntax() const {
    return (signs & ~bit_of(Sign::kKnownWords) & ~bit_of(Sign::kErrorWord)) != 0;
  }
};

// Looks for the keywords of every format, the signs of errors and the signatures' words in one
// pass.
class KeywordFinder {
 public:
  explicit KeywordFinder(const Catalogue& catalogue);

  FoundKeywords find(std::string_view text, std::size_t from) const;
  // Like `find`, but quicker because it does not look for signs.
  FoundKeywords find_format_keyword(std::string_view text, std::size_t from) const;

 private:
  std::vector<LiteralScanner::Literal> list_format_keywords();
  FoundKeywords scan(const LiteralScanner& scanner, std::string_view text, std::size_t from,
                     unsigned signs) const;

  // A literal's id is either a Sign, or Sign::kCount plus an index into this list.
  std::vector<std::pair<const LogFormat*, int>> format_keywords_;
  LiteralScanner of_formats_;
  LiteralScanner everything_;
  unsigned signs_of_any_line_;
  const Catalogue& catalogue_;
};

}  // namespace tvtriage
