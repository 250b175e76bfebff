#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <functional>
#include "triage/matching/signature.h"

// Typed values taken from a message, and their use in advice.
namespace tvtriage {

// A group named `extents_2` is an element of the list `extents`; any other names its own fact.
std::string fact_of_group(const Signature& signature, const std::string& group);

// If `regex` matches, adds its named groups to `facts`, except those that are there already.
bool capture_facts(const Signature& signature, const Regex& source, std::string_view line,
                   Json& facts);

// What the group of that name matches; empty if nothing.
std::string_view captured_text(const Regex& source, std::string_view line, std::size_t from,
                               std::string_view group);

// 0 if there is no match.
std::size_t start_of_match(const Regex& regex, std::string_view line);

void add_looked_up_facts(const Signature& signature, Json& facts);

// Advice holds placeholders: `{fact}` or `{fact|words to use without it}`. The name of a term
// starts with @.
std::vector<std::string> facts_named_in(std::string_view advice);
std::string fill_in(std::string_view advice, const Json& facts);
// Whether each placeholder has a value or a fallback.
bool has_all_values(std::string_view advice, const Json& facts);
std::string sentences_for_which(std::string_view advice,
                                const std::function<bool(std::string_view)>& is_kept);

}  // namespace tvtriage
