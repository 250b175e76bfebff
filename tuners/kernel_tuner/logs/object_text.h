#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

namespace tvtriage::kernel_tuner {

// Collects one JSON object from pieces of text. A results file cannot be parsed as a whole, since
// that of an unfinished run lacks its end.
class ObjectText {
 public:
  // As if its opening brace had been read.
  void open();
  bool is_open() const { return depth_ > 0; }
  // Takes text from the front of `rest`, up to the object's end. True if that was reached.
  bool read(std::string_view& rest);
  void abandon() { depth_ = 0; }
  // Null if it is not JSON.
  Json parsed() const;

 private:
  std::string text_;
  int depth_ = 0;
  bool in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace tvtriage::kernel_tuner
