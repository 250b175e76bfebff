#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "triage/matching/catalogue.h"

// The words by which a line of a log is recognised, wherever in it they stand.
namespace tvtriage {

enum class Keyword {
  kNumberedResult,  // AutoTVM and auto_scheduler: "No: 3  GFLOPS: ..."
  kProgress,        // AutoTVM
  kBatch,           // auto_scheduler
  kTrial,           // MetaSchedule's task log
  kSentToBuilder,   // MetaSchedule's scheduler log
  kBuildErrors,     // the same
  kLoad,            // an RPC server
  kTotalCost,       // follows the error in a MeasureResult
  kConfig,          // follows AutoTVM's error
  kModule,          // follows MetaSchedule's error
  // The rest are signs of an error, and divide nothing.
  kTraceback,
  kFrame,
  kException,
  kKnownWords,  // of a signature
};

struct FoundKeywords {
  std::optional<Keyword> divider;  // the first one
  std::size_t begin = 0;           // of the divider
  std::size_t end = 0;
  unsigned signs = 0;  // a bit for each sign of an error before it

  static constexpr unsigned bit_of(Keyword sign) { return 1U << static_cast<unsigned>(sign); }
  bool has(Keyword sign) const { return (signs & bit_of(sign)) != 0; }
  bool has_exception_syntax() const { return (signs & ~bit_of(Keyword::kKnownWords)) != 0; }
};

// Looks for the markers and the signatures' words in one pass.
class KeywordFinder {
 public:
  explicit KeywordFinder(const Catalogue& catalogue);

  FoundKeywords find(std::string_view text, std::size_t from) const;
  // Quicker, and gives no signs.
  FoundKeywords find_divider(std::string_view text, std::size_t from) const;

 private:
  LiteralScanner everything_;
  LiteralScanner dividers_;
  unsigned signs_of_any_line_;
};

}  // namespace tvtriage
