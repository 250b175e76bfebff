#pragma once

#include <simdjson.h>

#include <string>
#include <string_view>
#include <vector>

// simdjson helpers for JSON that is read in bulk: tuners' records and a bundle's candidates.
namespace tvtriage::fast_json {

// A failed look-up carries its error on, so a chain of them needs one check.
using Value = simdjson::simdjson_result<simdjson::dom::element>;

template <typename Visit>
void for_each_in(Value list, Visit visit) {
  simdjson::dom::array items;
  if (list.get(items) != simdjson::SUCCESS) return;
  for (simdjson::dom::element item : items)
    visit(Value(std::move(item)));  // NOLINT(performance-move-const-arg): it takes only an rvalue.
}

template <typename Type>
Type as(Value value, Type fallback) {
  Type found{};
  return value.get(found) == simdjson::SUCCESS ? found : fallback;
}

inline std::string_view text_of(Value value) { return as(value, std::string_view()); }
inline std::string json_of(Value value) {
  return value.error() == simdjson::SUCCESS ? simdjson::minify(value.value_unsafe()) : "";
}
inline bool exists(Value value) { return value.error() == simdjson::SUCCESS; }

// 0 for an empty list.
inline double mean_of(Value list) {
  double sum = 0;
  double count = 0;
  for_each_in(list, [&](Value number) {
    sum += as(number, 0.0);
    ++count;
  });
  return count == 0 ? 0 : sum / count;
}

}  // namespace tvtriage::fast_json
