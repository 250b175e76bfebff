#include "replay/reduce/same_failure.h"

#include <re2/re2.h>

#include "triage/diagnosis/reduction.h"

namespace tvtriage {

std::string check_in(std::string_view message) {
  constexpr int kMostWords = 14;
  // Code and values begin at an equals sign or a bracket, and names stand in quotes. A path may
  // be that of a temporary folder.
  static const RE2 values(
      R"(\B/\S+|`[^`]*`|\B'[^']*'|"[^"]*"|\([^()]* vs\. [^()]*\)|(?:\w=|\w?\[|T\.).*)");
  static const RE2 token(R"(([\w.]+))");
  static const RE2 word(R"([A-Za-z]{3,}\.?)");
  std::string text(message);
  RE2::GlobalReplace(&text, values, " ");
  re2::StringPiece rest(text);
  std::string check;
  int words = 0;
  for (std::string each; words < kMostWords && RE2::FindAndConsume(&rest, token, &each);) {
    if (RE2::FullMatch(each, word)) check += (words++ == 0 ? "" : " ") + each;
  }
  return check;
}

FailureMark mark_of(const TryOutcome& outcome, const Catalogue& catalogue) {
  const Failure& failure = *outcome.failure;
  const Diagnosis diagnosis = diagnose(failure, catalogue);
  FailureMark mark{failure.step, outcome.pass, diagnosis.cause};
  if (failure.ending.known()) {
    mark.ending = failure.ending.timeout_seconds ? "time-out" : describe(failure.ending);
    return mark;
  }
  mark.source_line = source_line_in(failure.error);
  if (!diagnosis.evidence.empty()) mark.check = check_in(diagnosis.evidence.front().text);
  return mark;
}

}  // namespace tvtriage
