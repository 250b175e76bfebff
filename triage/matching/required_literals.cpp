#include "triage/matching/required_literals.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <utility>

namespace tvtriage {
namespace {

using Texts = std::vector<std::string>;

constexpr std::size_t kMaxTexts = 24;
constexpr std::size_t kMaxClassSize = 10;
constexpr std::size_t kLongEnough = 16;

// What is known of the matches of a part of an expression.
struct Part {
  bool exact = false;  // `starts` holds every match
  Texts starts{""};    // each match starts with one of these
  Texts inner{""};     // each match contains one of these
};

Part exactly(const Texts& texts) { return {true, texts, texts}; }

std::size_t shortest(const Texts& texts) {
  std::size_t length = std::string::npos;
  for (const std::string& text : texts) length = std::min(length, text.size());
  return length;
}

void keep_better(Texts& best, const Texts& other) {
  const std::size_t have = std::min(shortest(best), kLongEnough);
  const std::size_t offered = std::min(shortest(other), kLongEnough);
  if (offered > have || (offered == have && other.size() <= best.size())) best = other;
}

// Appends each tail to each head. Returns false, changing nothing, if that would give too many
// texts.
bool extend(Texts& heads, const Texts& tails) {
  if (tails.size() == 1) {
    for (std::string& head : heads) head += tails.front();
    return true;
  }
  if (heads.size() * tails.size() > kMaxTexts) return false;
  Texts joined;
  for (const std::string& head : heads) {
    for (const std::string& tail : tails) joined.push_back(head + tail);
  }
  heads = std::move(joined);
  return true;
}

struct Unsupported {};

class Analyser {
 public:
  explicit Analyser(std::string_view regex) : rest_(regex) {}

  Part alternatives() {
    Part all = sequence();
    while (take('|')) {
      const Part next = sequence();
      all.exact = all.exact && next.exact;
      all.starts.insert(all.starts.end(), next.starts.begin(), next.starts.end());
      all.inner.insert(all.inner.end(), next.inner.begin(), next.inner.end());
    }
    return all;
  }

 private:
  bool take(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  char next() {
    if (rest_.empty()) throw Unsupported();
    const char first = rest_.front();
    rest_.remove_prefix(1);
    return first;
  }

  void skip_past(char last) {
    while (next() != last) {
    }
  }

  Part sequence() {
    Part whole{.exact = true};
    Texts run{""};
    while (!rest_.empty() && rest_.front() != '|' && rest_.front() != ')') {
      if (const std::string_view plain = plain_characters(); !plain.empty()) {
        for (std::string& text : run) text += plain;
        continue;
      }
      const Part part = repeated(atom());
      keep_better(whole.inner, run);
      keep_better(whole.inner, part.inner);
      const bool extended = extend(run, part.starts);
      if (extended && part.exact) continue;
      keep_better(whole.inner, run);
      if (std::exchange(whole.exact, false)) whole.starts = run;
      run = part.exact ? part.starts : Texts{""};
    }
    keep_better(whole.inner, run);
    if (whole.exact) whole.starts = run;
    return whole;
  }

  // Characters that stand for themselves, short of one that a repetition applies to.
  std::string_view plain_characters() {
    std::size_t length = std::min(rest_.find_first_of(R"(\.^$|()[*+?{)"), rest_.size());
    if (length > 0 && rest_.find_first_of("*+?{", length) == length) --length;
    const std::string_view plain = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return plain;
  }

  Part repeated(Part part) {
    if (take('+')) {
      part.exact = false;
    } else if (take('*')) {
      part = {};
    } else if (take('?')) {
      part.starts.emplace_back();
      part.inner = {""};
    } else if (rest_.size() > 1 && rest_[0] == '{' && std::isdigit(rest_[1] & 0xff) != 0) {
      const std::size_t end = rest_.find_first_not_of("0123456789,", 1);
      if (end == std::string_view::npos || rest_[end] != '}') throw Unsupported();
      part = rest_[1] == '0' ? Part() : Part{false, part.starts, part.inner};
      rest_.remove_prefix(end + 1);
    } else {
      return part;
    }
    take('?');
    return part;
  }

  Part atom() {
    const char first = next();
    if (first == '(') return group();
    if (first == '[') return character_class();
    if (first == '.') return {};
    if (first == '^' || first == '$') return exactly({""});
    if (first != '\\') return exactly({std::string(1, first)});
    if (take('b') || take('B') || take('A') || take('z')) return exactly({""});
    if (take('d')) return exactly({"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"});
    const std::optional<char> byte = escaped();
    return byte ? exactly({std::string(1, *byte)}) : Part();
  }

  // Nothing for a class such as \w.
  std::optional<char> escaped() {
    const char letter = next();
    if (std::ispunct(letter & 0xff) != 0 || letter == ' ') return letter;
    if (letter == 'x' && !rest_.starts_with('{')) {
      const std::string digits{next(), next()};
      return static_cast<char>(std::stoi(digits, nullptr, 16));
    }
    if (std::string_view("dDsSwWtnr").find(letter) == std::string_view::npos) throw Unsupported();
    return std::nullopt;
  }

  Part group() {
    if (take('?')) {
      if (take('P') || take('<')) {
        skip_past('>');
      } else if (!take(':')) {
        return flags_or_group();
      }
    }
    Part part = alternatives();
    skip_past(')');
    return part;
  }

  // Flags change no literal, apart from its case.
  Part flags_or_group() {
    rest_.remove_prefix(std::min(rest_.find_first_of(":)"), rest_.size()));
    if (next() == ':') return group();
    if (rest_.find_first_of("*+?{") == 0) throw Unsupported();
    return exactly({""});
  }

  Part character_class() {
    bool listed = !take('^');
    Texts members;
    do {
      if (rest_.starts_with("[:")) throw Unsupported();
      const std::optional<char> member = take('\\') ? escaped() : next();
      listed = listed && member && (*member != '-' || members.empty());
      if (member) members.emplace_back(1, *member);
    } while (!take(']'));
    return listed && members.size() <= kMaxClassSize ? exactly(members) : Part();
  }

  std::string_view rest_;
};

}  // namespace

RequiredLiterals required_literals(std::string_view regex, std::size_t min_length) {
  try {
    const Part whole = Analyser(regex).alternatives();
    const bool start = shortest(whole.starts) >= std::min(shortest(whole.inner), kLongEnough);
    Texts texts = start ? whole.starts : whole.inner;
    if (shortest(texts) < min_length) return {};
    std::sort(texts.begin(), texts.end());
    texts.erase(std::unique(texts.begin(), texts.end()), texts.end());
    return {std::move(texts), start};
  } catch (const Unsupported&) {
    return {};
  }
}

}  // namespace tvtriage
