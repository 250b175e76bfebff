#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace tvtriage {

using Json = nlohmann::ordered_json;

constexpr int kMaxJsonDepth = 100;

// Throws Error on bad syntax, and on nesting deep enough to overflow the stack later.
Json parse_json(std::string_view text);

// Bytes that are not UTF-8 become U+FFFD.
std::string dump_json(const Json& value, int indent = -1);

// These give null or the fallback where the member is absent or of another type.
const Json& member(const Json& object, std::string_view key);
std::string text_member(const Json& object, std::string_view key, std::string_view fallback = "");
double number_member(const Json& object, std::string_view key, double fallback);

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

// A string as it is; anything else as JSON.
std::string plain_text(const Json& value);

}  // namespace tvtriage
