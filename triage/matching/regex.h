#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace tvtriage {

// An RE2 expression over bytes, compiled when first used: a run needs few of the catalogue's
// hundreds. Not for use from several threads.
class Regex {
 public:
  Regex() = default;
  explicit Regex(std::string source) : source_(std::move(source)) {}

  explicit operator bool() const { return !source_.empty(); }
  const std::string& source() const { return source_; }
  const re2::RE2& compiled() const;
  bool found_in(std::string_view text, std::size_t from = 0) const;
  bool found_at(std::string_view text, std::size_t offset) const;

 private:
  std::string source_;
  mutable std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace tvtriage
