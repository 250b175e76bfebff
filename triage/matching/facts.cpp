#include "triage/matching/facts.h"

#include <re2/re2.h>

#include <array>
#include <charconv>
#include <cstdlib>

#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxFactLength = 300;

const RE2& placeholder() {
  static const RE2 regex(R"(\{(@?[a-z_]+)(?:\|([^{}]*))?\})");
  return regex;
}

std::string_view view_of(re2::StringPiece piece) { return {piece.data(), piece.size()}; }

// Decimal or 0x..., with or without commas. Null if it is neither, or too large.
Json integer_of(std::string text) {
  std::erase(text, ',');
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  const char* end = text.data() + text.size();
  std::int64_t value = 0;
  const auto result =
      std::from_chars(text.data() + (hexadecimal ? 2 : 0), end, value, hexadecimal ? 16 : 10);
  return result.ec == std::errc() && result.ptr == end ? Json(value) : Json();
}

Json value_of(const std::string& text, FactType type) {
  if (type == FactType::kString) return clip(text, kMaxFactLength);
  Json integer = integer_of(text);
  if (type != FactType::kNumber || !integer.is_null()) return integer;
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return *end == '\0' ? Json(number) : Json();
}

std::string in_words(const Json& value) {
  if (!value.is_array()) return plain_text(value);
  std::string words;
  for (std::size_t i = 0; i < value.size(); ++i) {
    if (i > 0) words += i + 1 == value.size() ? " and " : ", ";
    words += plain_text(value[i]);
  }
  return words;
}

// Calls `visit(text before, fact, fallback)` for each placeholder and returns what follows.
template <typename Visit>
std::string_view each_placeholder(std::string_view advice, Visit visit) {
  std::array<re2::StringPiece, 3> groups;
  while (placeholder().Match({advice.data(), advice.size()}, 0, advice.size(), RE2::UNANCHORED,
                             groups.data(), groups.size())) {
    const auto start = static_cast<std::size_t>(groups[0].data() - advice.data());
    visit(advice.substr(0, start), view_of(groups[1]), groups[2]);
    advice.remove_prefix(start + groups[0].size());
  }
  return advice;
}

}  // namespace

std::string fact_of_group(const Signature& signature, const std::string& group) {
  const std::string stem = group.substr(0, group.rfind('_'));
  const auto found = signature.fact_types.find(stem);
  const bool is_element =
      found != signature.fact_types.end() && found->second == FactType::kIntegers;
  return is_element ? stem : group;
}

bool capture_facts(const Signature& signature, const Regex& source, std::string_view line,
                   Json& facts) {
  const RE2& regex = source.compiled();
  const std::map<int, std::string>& names = regex.CapturingGroupNames();
  std::vector<re2::StringPiece> groups(names.empty() ? 0 : names.rbegin()->first + 1);
  if (!regex.Match({line.data(), line.size()}, 0, line.size(), RE2::UNANCHORED, groups.data(),
                   static_cast<int>(groups.size()))) {
    return false;
  }
  Json captured = Json::object();
  for (const auto& [index, group] : names) {
    if (groups[index].empty()) continue;
    const std::string fact = fact_of_group(signature, group);
    const FactType type = signature.fact_types.at(fact);
    Json value = value_of(std::string(view_of(groups[index])), type);
    if (value.is_null()) continue;
    if (type == FactType::kIntegers) {
      captured[fact].push_back(std::move(value));
    } else {
      captured[fact] = std::move(value);
    }
  }
  for (const auto& fact : captured.items()) facts.emplace(fact.key(), Json(fact.value()));
  return true;
}

std::string_view captured_text(const Regex& source, std::string_view line, std::size_t from,
                               std::string_view group) {
  const RE2& regex = source.compiled();
  int last = 0;
  for (const auto& [index, name] : regex.CapturingGroupNames()) last = name == group ? index : last;
  if (last == 0) return {};
  std::vector<re2::StringPiece> groups(last + 1);
  // An anchored match needs one pass, where a search needs three.
  for (const RE2::Anchor anchor : {RE2::ANCHOR_START, RE2::UNANCHORED}) {
    if (regex.Match({line.data(), line.size()}, from, line.size(), anchor, groups.data(), last + 1))
      break;
  }
  for (const auto& [index, name] : regex.CapturingGroupNames()) {
    if (name == group && !groups[index].empty()) return view_of(groups[index]);
  }
  return {};
}

std::size_t start_of_match(const Regex& regex, std::string_view line) {
  re2::StringPiece match;
  const bool found = regex.compiled().Match({line.data(), line.size()}, 0, line.size(),
                                            RE2::UNANCHORED, &match, 1);
  return found ? match.data() - line.data() : 0;
}

void add_looked_up_facts(const Signature& signature, Json& facts) {
  for (const Lookup& lookup : signature.lookups) {
    const auto found = lookup.values.find(plain_text(member(facts, lookup.from)));
    if (found != lookup.values.end()) facts.emplace(lookup.fact, found->second);
  }
}

std::vector<std::string> facts_named_in(std::string_view advice) {
  std::vector<std::string> names;
  each_placeholder(advice, [&](auto, std::string_view fact, auto) { names.emplace_back(fact); });
  return names;
}

bool has_all_values(std::string_view advice, const Json& facts) {
  bool has_all = true;
  each_placeholder(advice, [&](auto, std::string_view fact, re2::StringPiece fallback) {
    has_all = has_all && (fallback.data() != nullptr || !member(facts, fact).is_null());
  });
  return has_all;
}

std::string sentences_for_which(std::string_view advice,
                                const std::function<bool(std::string_view)>& is_kept) {
  std::string kept;
  bool in_code = false;
  for (std::size_t start = 0, at = 0; at < advice.size(); ++at) {
    if (advice[at] == '`') in_code = !in_code;
    if (at + 1 < advice.size() && (in_code || advice.substr(at, 2) != ". ")) continue;
    const std::string_view sentence = advice.substr(start, at + 1 - start);
    if (is_kept(sentence)) kept += sentence;
    start = at + 1;
  }
  return std::string(trim(kept));
}

std::string fill_in(std::string_view advice, const Json& facts) {
  std::string text;
  const std::string_view rest = each_placeholder(
      advice, [&](std::string_view before, std::string_view fact, re2::StringPiece fallback) {
        text += before;
        if (const Json& value = member(facts, fact); !value.is_null()) {
          text += in_words(value);
        } else {
          text += fallback.data() == nullptr ? "?" : view_of(fallback);
        }
      });
  return std::string(trim(text += rest));
}

}  // namespace tvtriage
