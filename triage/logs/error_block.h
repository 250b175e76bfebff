#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "triage/matching/catalogue.h"

namespace tvtriage {

// The lines of one error, copied out of a log.
class ErrorBlock {
 public:
  void clear();
  // Of a very long error, keeps the start and the lines that match a signature.
  void add(std::string_view line, std::int64_t number, const Catalogue& catalogue);
  // Consecutive lines of the file, joined by line feeds.
  void add_lines(std::string_view lines, std::int64_t number, const Catalogue& catalogue);

  bool empty() const { return lines_.empty(); }
  std::string_view text() const { return text_; }
  std::int64_t first_line() const { return lines_.front().number; }
  std::int64_t last_line() const { return lines_.back().number; }
  // The line that a piece of evidence was quoted from.
  std::int64_t line_of(std::string_view quote) const;

 private:
  struct Start {
    std::size_t offset;
    std::int64_t number;
    bool spans_lines = false;
  };

  void append(std::string_view line, std::int64_t number);

  std::string text_;
  std::vector<Start> lines_;
};

}  // namespace tvtriage
