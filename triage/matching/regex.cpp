#include "triage/matching/regex.h"

#include <re2/re2.h>

namespace tvtriage {

const RE2& Regex::compiled() const {
  if (!compiled_) {
    RE2::Options options(RE2::Latin1);  // logs hold invalid UTF-8, which '.' must match too
    options.set_log_errors(false);
    compiled_ = std::make_shared<const RE2>(source_, options);
  }
  return *compiled_;
}

bool Regex::found_in(std::string_view text, std::size_t from) const {
  return compiled().Match({text.data(), text.size()}, from, text.size(), RE2::UNANCHORED, nullptr,
                          0);
}

bool Regex::found_at(std::string_view text, std::size_t offset) const {
  return compiled().Match({text.data(), text.size()}, offset, text.size(), RE2::ANCHOR_START,
                          nullptr, 0);
}

}  // namespace tvtriage
