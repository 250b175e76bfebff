#include "triage/matching/catalogue.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/scanning.h"
#include "triage/matching/facts.h"
#include "triage/matching/required_literals.h"

namespace tvtriage {
namespace {

// In a longer line, a pattern sees only this much on either side of its literal.
constexpr std::size_t kReach = 2048;
constexpr std::size_t kMaxTriesPerLine = 256;

constexpr int kVeto = -1;  // the id of every literal of an `unless`

struct Try {
  int pattern;
  std::size_t offset;  // of its first literal
  bool once;           // that is the only offset with one of its literals
};

// Sorts by catalogue order, which ranks the patterns for one message. If several messages were
// joined into one line, patterns for the first message go first.
void put_in_order(std::span<Try> tries) {
  constexpr std::size_t kOneMessage = 48;
  std::size_t first = tries.front().offset;
  for (const Try& each : tries) first = std::min(first, each.offset);
  const auto key = [&](const Try& each) {
    return std::pair(each.offset > first + kOneMessage, each.pattern);
  };
  std::sort(tries.begin(), tries.end(),
            [&](const Try& a, const Try& b) { return key(a) < key(b); });
}

// The word of a regex such as ^Killed$, if it is too short for the scanner.
std::string only_word_of(std::string_view regex) {
  if (!regex.starts_with('^') || !regex.ends_with('$')) return "";
  const std::string word(regex.substr(1, regex.size() - 2));
  const bool is_plain = std::all_of(word.begin(), word.end(), is_word_character);
  return is_plain && word.size() < LiteralScanner::kMinLength ? word : "";
}

}  // namespace

Catalogue::Catalogue(SignatureSet set)
    : set_(std::move(set)), unknown_(&cause(kUnknownCause)), scanner_(index_patterns()) {}

std::vector<LiteralScanner::Literal> Catalogue::index_patterns() {
  std::vector<LiteralScanner::Literal> literals;
  for (const Signature& signature : signatures()) {
    for (const Pattern& pattern : signature.patterns) {
      const int index = static_cast<int>(patterns_.size());
      RequiredLiterals own = required_literals(pattern.regex.source(), LiteralScanner::kMinLength);
      RequiredLiterals vetoes =
          required_literals(pattern.unless.source(), LiteralScanner::kMinLength);
      patterns_.push_back({&signature, &pattern, own.start_the_match, !vetoes.texts.empty()});
      if (const std::string word = only_word_of(pattern.regex.source()); !word.empty()) {
        short_messages_[word] = index;
      } else if (own.texts.empty()) {
        without_literals_.push_back(index);
      }
      for (std::string& text : own.texts) literals.push_back({std::move(text), index});
      for (std::string& text : vetoes.texts) literals.push_back({std::move(text), kVeto});
    }
  }
  return literals;
}

const Catalogue& Catalogue::builtin() {
  static const Catalogue catalogue(read_signatures({}, Builtin::kWhole));
  return catalogue;
}

const Signature& Catalogue::cause(std::string_view id) const {
  for (const Signature& signature : signatures()) {
    if (signature.id == id) return signature;
  }
  throw Error("no cause is named '{}'; `tvtriage explain` lists them", id);
}

const Signature& Catalogue::cause_shown_by(std::string_view proof) const {
  for (const Signature& cause : signatures()) {
    if (std::find(cause.proofs.begin(), cause.proofs.end(), proof) != cause.proofs.end())
      return cause;
  }
  return unknown();
}

std::string Catalogue::general_advice(std::string_view situation, const RunContext& context,
                                      const Json& facts) const {
  const std::string* text = best_advice(set_.general_advice, situation, context);
  if (text == nullptr) throw Error("general/advice.toml has nothing for '{}'", situation);
  return set_.vocabulary->write(*text, facts, context);
}

void Catalogue::match(std::string_view line, std::vector<Hit>& hits) const {
  std::array<Try, kMaxTriesPerLine> tries;  // only the first `count` are set
  std::size_t count = 0;
  bool may_be_vetoed = false;
  scanner_.scan(line, [&](const LiteralScanner::Literal& literal, std::size_t offset) {
    const auto is_same = [&](const Try& other) { return other.pattern == literal.id; };
    Try* const known = std::find_if(tries.data(), tries.data() + count, is_same);
    if (literal.id == kVeto) {
      may_be_vetoed = true;
    } else if (known == tries.data() + count) {
      tries[count++] = {literal.id, offset, true};
    } else {
      *known = {literal.id, std::min(known->offset, offset),
                known->once && known->offset == offset};
    }
    return count < tries.size();
  });
  const auto try_pattern = [&](const Try& each, std::string_view text) {
    const auto [signature, pattern, starts_with_literal, unless_has_literals] =
        patterns_[each.pattern];
    const std::size_t from = starts_with_literal ? each.offset : 0;
    const bool found = starts_with_literal && each.once ? pattern->regex.found_at(text, from)
                                                        : pattern->regex.found_in(text, from);
    const bool check_veto = pattern->unless && (may_be_vetoed || !unless_has_literals);
    if (found && !(check_veto && pattern->unless.found_in(text))) {
      hits.push_back({signature, pattern, text, from});
    }
  };
  for (const int index : without_literals_) try_pattern({index, 0, false}, line);
  if (is_short_message(line)) try_pattern({short_messages_.find(line)->second, 0, false}, line);
  if (count > 1) put_in_order({tries.data(), count});
  for (const auto [index, offset, once] : std::span(tries.data(), count)) {
    const std::size_t start = line.size() > 2 * kReach ? offset - std::min(offset, kReach) : 0;
    try_pattern({index, offset - start, once}, line.substr(start, 2 * kReach));
  }
}

}  // namespace tvtriage
