#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

namespace tvtriage {

// A part of a binary file. Every read is checked, and throws Error past the end.
class CheckedBytes {
 public:
  CheckedBytes(std::string_view bytes, bool big_endian) : bytes_(bytes), big_endian_(big_endian) {}

  std::uint64_t size() const { return bytes_.size(); }
  std::string_view view() const { return bytes_; }

  CheckedBytes part(std::uint64_t offset, std::uint64_t length) const {
    if (offset > size() || length > size() - offset) {
      throw Error("cut off or damaged: it refers to bytes past its end");
    }
    return {bytes_.substr(offset, length), big_endian_};
  }

  std::uint64_t number(std::uint64_t offset, unsigned width) const {
    const std::string_view digits = part(offset, width).bytes_;
    std::uint64_t value = 0;
    for (unsigned i = 0; i < width; ++i) {
      value = value << 8 | static_cast<unsigned char>(digits[big_endian_ ? i : width - 1 - i]);
    }
    return value;
  }

  std::string_view text(std::uint64_t offset) const {
    const std::string_view rest = part(offset, size() - std::min(offset, size())).bytes_;
    return rest.substr(0, rest.find('\0'));
  }

 private:
  std::string_view bytes_;
  bool big_endian_;
};

// Caps the bytes that a parser processes. Table entries may overlap, so a small crafted file could
// otherwise cause almost endless work.
class WorkLimit {
 public:
  explicit WorkLimit(std::uint64_t file_size) : left_(8 * file_size) {}

  void spend(std::uint64_t bytes) {
    if (bytes > left_) throw Error("damaged: its tables overlap");
    left_ -= bytes;
  }
  std::string copy(std::string_view text) {
    spend(text.size());
    return std::string(text);
  }

 private:
  std::uint64_t left_;
};

}  // namespace tvtriage
