#include "triage/catalogue.h"

#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "triage/facts.h"

namespace tvtriage {

struct Catalogue::Index {
  struct Entry {
    const Signature* signature;
    const Pattern* pattern;
  };

  static RE2::Options options() {
    RE2::Options options(RE2::Latin1);
    options.set_log_errors(false);
    options.set_max_mem(std::int64_t{64} << 20);
    return options;
  }

  std::vector<int> entries_to_try(re2::StringPiece line) const {
    std::vector<int> found;
    RE2::Set::ErrorInfo error{};
    if (!set.Match(line, &found, &error) && error.kind != RE2::Set::kNoError) {
      // A set has no fallback when it runs out of memory; single expressions do.
      found.resize(entries.size());
      std::iota(found.begin(), found.end(), 0);
    }
    std::sort(found.begin(), found.end());
    return found;
  }

  std::vector<Entry> entries;
  RE2::Set set{options(), RE2::UNANCHORED};
};

Catalogue::Catalogue(std::vector<Signature> signatures)
    : signatures_(std::move(signatures)), index_(std::make_unique<Index>()) {
  for (const Signature& signature : signatures_) {
    for (const Pattern& pattern : signature.patterns) {
      index_->set.Add(pattern.regex->pattern(), nullptr);
      index_->entries.push_back({&signature, &pattern});
    }
  }
  if (!index_->set.Compile()) throw Error("the signatures' patterns are too large to compile");
}

Catalogue::~Catalogue() = default;

const Catalogue& Catalogue::builtin() {
  static const Catalogue catalogue([] {
    std::vector<Signature> signatures;
    for (const EmbeddedFile& file : builtin_signatures()) {
      signatures.push_back(parse_signature(file.text, file.name));
    }
    return signatures;
  }());
  return catalogue;
}

const Signature& Catalogue::cause(std::string_view id) const {
  for (const Signature& signature : signatures_) {
    if (signature.id == id) return signature;
  }
  throw Error("no cause is named '{}'; `tvtriage explain` lists them", id);
}

void Catalogue::match(std::string_view line, std::vector<Hit>& hits) const {
  const re2::StringPiece text(line.data(), line.size());
  for (const int index : index_->entries_to_try(text)) {
    const auto [signature, pattern] = index_->entries[index];
    if (pattern->unless && RE2::PartialMatch(text, *pattern->unless)) continue;
    Hit hit{signature, pattern, line, pattern->facts};
    if (capture_facts(*signature, *pattern->regex, line, hit.facts)) hits.push_back(std::move(hit));
  }
}

}  // namespace tvtriage
