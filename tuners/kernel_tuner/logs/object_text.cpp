#include "tuners/kernel_tuner/logs/object_text.h"

#include <re2/re2.h>

#include "base/error.h"
#include "base/file.h"

namespace tvtriage::kernel_tuner {

void ObjectText::open() {
  text_ = "{";
  depth_ = 1;
  in_string_ = is_escaped_ = false;
}

bool ObjectText::read(std::string_view& rest) {
  constexpr std::size_t kLongest = 16 * kMiB;
  std::size_t size = 0;
  while (size < rest.size() && depth_ > 0) {
    const char byte = rest[size++];
    if (in_string_) {
      in_string_ = is_escaped_ || byte != '"';
      is_escaped_ = !is_escaped_ && byte == '\\';
    } else {
      in_string_ = byte == '"';
      depth_ += static_cast<int>(byte == '{') - static_cast<int>(byte == '}');
    }
  }
  if (text_.size() < kLongest) text_ += rest.substr(0, size);
  rest.remove_prefix(size);
  return depth_ == 0;
}

Json ObjectText::parsed() const {
  // Python writes these, and JSON has no such words.
  static const RE2 not_finite(R"(-?Infinity|NaN)");
  std::string text = text_;
  RE2::GlobalReplace(&text, not_finite, "null");
  try {
    return parse_json(text);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace tvtriage::kernel_tuner
