#include "export/json_text_redactor.h"

#include "base/hashing.h"
#include "base/json_text.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMostRemembered = 20'000;

bool may_be_private(const json_text::String& string) {
  return !string.is_key || is_free_key(string.quoted);
}

// The Redactor goes by a string's key too.
Json as_member(const json_text::String& string) {
  Json record = Json::object();
  record[std::string(string.key)] = parse_json(string.quoted);
  return record;
}

}  // namespace

void JsonTextRedactor::collect(std::string_view json) {
  if (collected_.size() > kMostRemembered) collected_.clear();
  json_text::for_each_string(json, [&](const json_text::String& string) {
    if (may_be_private(string) &&
        collected_.insert(combined_hash(0, string.key, string.quoted)).second)
      redactor_.collect_record(as_member(string));
  });
}

std::string_view JsonTextRedactor::clean(std::string_view json) {
  if (replacements_.size() > kMostRemembered) replacements_.clear();
  cleaned_.clear();
  const char* copied = json.data();
  json_text::for_each_string(json, [&](const json_text::String& string) {
    if (!may_be_private(string)) return;
    const auto [known, is_new] =
        replacements_.try_emplace(combined_hash(0, string.key, string.quoted));
    if (is_new) {
      const Json record = as_member(string);
      const Json clean = redactor_.clean_record(record);
      if (clean.front() != record.front()) known->second = dump_json(clean.front());
    }
    if (known->second.empty()) return;
    cleaned_.append(copied, string.quoted.data()) += known->second;
    copied = string.quoted.data() + string.quoted.size();
  });
  return cleaned_.append(copied, json.data() + json.size());
}

}  // namespace tvtriage
