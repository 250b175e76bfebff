#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "bundle/details.h"

// Helpers for text reports. All of them escape control characters in the text they are given.
namespace tvtriage {

struct Style {
  bool colour = false;

  std::string strong(std::string_view text) const { return paint("1", text); }
  std::string bad(std::string_view text) const { return paint("1;31", text); }
  std::string good(std::string_view text) const { return paint("1;32", text); }
  std::string paint(std::string_view code, std::string_view text) const;
};

// "  Label       text\n". `prose_row` wraps its text; `row` leaves it whole, fit to copy and
// search.
std::string row(std::string_view label, std::string_view text);
std::string prose_row(std::string_view label, std::string_view text);
std::string paragraph(std::string_view text, std::size_t indent = 0);

// "1-4, 7, 9 and 12 more". `unlisted` counts further ones.
std::string number_ranges(const std::vector<std::int64_t>& numbers, std::size_t unlisted = 0);
// "12.3 us".
std::string duration(double seconds);
// The number as JSON: an integer if it is whole, null if it is absent.
Json number_json(std::optional<double> number);
// "32,768", "0.5", or "-" if absent.
std::string number_text(std::optional<double> number);
// "a = 1, b = x".
std::string key_values(const Json& object);

// A JSON report, with its schema number.
Json new_report();
// "llvm: mtriple = aarch64-linux-gnu, num-cores = 4", without the keys that say little.
std::string target_text(const Target& target);

}  // namespace tvtriage
