#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "triage/matching/traceback.h"

namespace tvtriage {

// FNV-1a, which unlike std::hash is the same in every build.
class StableHash {
 public:
  void add(char byte) { value_ = (value_ ^ static_cast<unsigned char>(byte)) * 0x100000001B3U; }
  void add(std::string_view bytes) {
    for (const char byte : bytes) add(byte);
  }
  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 0xCBF29CE484222325U;
};

// Computes `Kind::variant` from the text of a cause's `distinct_by` facts.
template <typename TextOf>
std::uint64_t variant_from(const std::vector<std::string>& facts, TextOf text_of) {
  if (facts.empty()) return 0;
  StableHash hash;
  for (const std::string& fact : facts) {
    hash.add(text_of(fact));
    hash.add('\n');
  }
  return hash.value();
}

// The same for two errors that differ only in paths, addresses, numbers, spacing and the frames
// above `origin`.
std::uint64_t fingerprint(std::string_view message, const Frame& origin);
// Twelve hexadecimal digits: eight for the message, four for its kind and origin.
std::string fingerprint_text(std::uint64_t fingerprint);

// Compares only the message parts, since an RPC server may send a message without its traceback.
bool same_message(std::uint64_t fingerprint, std::uint64_t other);

}  // namespace tvtriage
