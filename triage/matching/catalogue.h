#pragma once

#include <string_view>
#include <vector>

#include "triage/matching/literal_scanner.h"
#include "triage/matching/signature_set.h"

namespace tvtriage {

// A pattern that matched a line. For a very long line, `line` is only the part around the match.
struct Hit {
  const Signature* signature = nullptr;
  const Pattern* pattern = nullptr;
  std::string_view line;
  std::size_t from = 0;  // the match starts no earlier
};

// Every signature, ready to match.
class Catalogue {
 public:
  explicit Catalogue(SignatureSet set);
  Catalogue(const Catalogue&) = delete;
  Catalogue& operator=(const Catalogue&) = delete;

  static const Catalogue& builtin();

  const std::vector<Signature>& signatures() const { return set_.causes; }
  // A hash of all the signature files.
  std::uint64_t hash() const { return set_.hash; }
  // Throws Error if there is no such cause.
  const Signature& cause(std::string_view id) const;
  const Signature& unknown() const { return *unknown_; }
  // The cause that lists `proof`, or else `unknown`.
  const Signature& cause_shown_by(std::string_view proof) const;
  // Advice that belongs to no one cause, from general/advice.toml.
  std::string general_advice(std::string_view situation, const RunContext& context,
                             const Json& facts = {}) const;

  // If `is_fully_indexed`, a line needs one of these, with an id of 0 or more, to match a pattern.
  const std::vector<LiteralScanner::Literal>& literals() const { return scanner_.literals(); }
  bool is_fully_indexed() const { return without_literals_.empty(); }

  // Whether a pattern such as `^Killed$`, which is too short to have a literal, is for this line.
  bool is_short_message(std::string_view line) const {
    return line.size() < LiteralScanner::kMinLength && short_messages_.contains(line);
  }

  // Appends the patterns that match, before their `context` and `steps` are looked at.
  void match(std::string_view line, std::vector<Hit>& hits) const;

 private:
  struct Indexed {
    const Signature* signature;
    const Pattern* pattern;
    bool starts_with_literal;
    bool unless_has_literals;
  };

  std::vector<LiteralScanner::Literal> index_patterns();

  SignatureSet set_;
  const Signature* unknown_;
  std::vector<Indexed> patterns_;
  std::vector<int> without_literals_;  // tried on every line
  std::map<std::string, int, std::less<>> short_messages_;
  LiteralScanner scanner_;
};

}  // namespace tvtriage
