#pragma once

#include <unordered_map>

#include "export/redactor.h"

namespace tvtriage {

// Redacts records as text. They repeat a few strings over and over, so each is looked at once.
class JsonTextRedactor {
 public:
  explicit JsonTextRedactor(Redactor& redactor) : redactor_(redactor) {}

  void collect(std::string_view json);
  // Valid until the next call.
  std::string_view clean(std::string_view json);

 private:
  Redactor& redactor_;
  // Both by a hash of the string and its key. An empty replacement stands for none.
  std::unordered_set<std::uint64_t> collected_;
  std::unordered_map<std::uint64_t, std::string> replacements_;
  std::string cleaned_;
};

}  // namespace tvtriage
