// parse_signature: reads and checks one TOML file.
#include <re2/re2.h>

#include <algorithm>
#include <initializer_list>

#include "base/error.h"
#include "base/text.h"
#include "base/toml_file.h"
#include "triage/matching/facts.h"
#include "triage/matching/signature.h"

namespace tvtriage {
namespace {

class SignatureParser {
 public:
  SignatureParser(std::string_view file, Regexes regexes) : file_(file), regexes_(regexes) {}

  Signature parse(const toml::table& root) {
    allow_only(root, {"id", "title", "explanation", "advice", "scope", "symptom", "explains",
                      "distinct_by", "near_misses", "facts", "lookup", "pattern"});
    signature_.id = text(required(root, "id"));
    if (!RE2::FullMatch(signature_.id, "[a-z0-9]+(-[a-z0-9]+)*")) {
      fail(required(root, "id"), "an id is lower-case words joined by '-'");
    }
    signature_.id_line = required(root, "id").source().begin.line;
    signature_.title = text(required(root, "title"));
    signature_.explanation = prose(required(root, "explanation"));
    signature_.scope = scope(required(root, "scope"));
    signature_.symptom = flag(root, "symptom");
    signature_.explains = texts(root, "explains");
    signature_.near_misses = texts(root, "near_misses");
    for (const auto& [name, type] : table(root, "facts")) {
      signature_.fact_types[std::string(name.str())] = fact_type(type);
    }
    for (const auto& [name, node] : table(root, "lookup")) add_lookup(name.str(), as_table(node));
    for (const toml::node& name : list(root, "distinct_by")) {
      signature_.distinct_by.push_back(declared(name, text(name)));
    }
    signature_.advice = advice(required(root, "advice"));
    for (const toml::node& node : list(root, "pattern")) {
      signature_.patterns.push_back(pattern(as_table(node)));
    }
    return std::move(signature_);
  }

 private:
  [[noreturn]] void fail(const toml::node& node, std::string_view reason) const {
    fail_at(file_, node, reason);
  }

  void allow_only(const toml::table& parent, std::initializer_list<std::string_view> keys) const {
    for (const auto& [key, node] : parent) {
      if (std::find(keys.begin(), keys.end(), key.str()) == keys.end()) {
        fail(node, fmt::format("unknown key '{}'", key.str()));
      }
    }
  }

  const toml::node& required(const toml::table& parent, std::string_view key) const {
    if (!parent.contains(key)) fail(parent, fmt::format("'{}' is missing", key));
    return *parent.get(key);
  }

  const toml::table& as_table(const toml::node& node) const {
    if (!node.is_table()) fail(node, "expected a table");
    return *node.as_table();
  }

  const toml::table& table(const toml::table& parent, std::string_view key) const {
    static const toml::table empty;
    return parent.contains(key) ? as_table(*parent.get(key)) : empty;
  }

  const toml::array& list(const toml::table& parent, std::string_view key) const {
    static const toml::array empty;
    const toml::node* node = parent.get(key);
    if (node == nullptr) return empty;
    if (!node->is_array()) fail(*node, fmt::format("'{}' must be a list", key));
    return *node->as_array();
  }

  std::string text(const toml::node& node) const {
    if (!node.is_string()) fail(node, "expected a string");
    return node.as_string()->get();
  }

  std::vector<std::string> texts(const toml::table& parent, std::string_view key) const {
    std::vector<std::string> all;
    for (const toml::node& node : list(parent, key)) all.push_back(text(node));
    return all;
  }

  // One paragraph, however the file wraps it.
  std::string prose(const toml::node& node) const {
    static const RE2 line_break(R"([ \t]*\r?\n[ \t]*)");
    std::string paragraph(trim(text(node)));
    RE2::GlobalReplace(&paragraph, line_break, " ");
    return paragraph;
  }

  bool flag(const toml::table& parent, std::string_view key) const {
    const toml::node* node = parent.get(key);
    if (node != nullptr && !node->is_boolean()) fail(*node, "expected true or false");
    return node != nullptr && node->as_boolean()->get();
  }

  template <typename Enum>
  Enum one_of(const toml::node& node, std::initializer_list<std::string_view> names) const {
    const auto* found = std::find(names.begin(), names.end(), text(node));
    if (found != names.end()) return static_cast<Enum>(found - names.begin());
    std::string expected;
    for (const std::string_view name : names) expected += fmt::format(" '{}'", name);
    fail(node, "expected one of" + expected);
  }

  Scope scope(const toml::node& node) const {
    return one_of<Scope>(node, {"setup", "candidate", "expected"});
  }

  FactType fact_type(const toml::node& node) const {
    return one_of<FactType>(node, {"string", "integer", "number", "integers"});
  }

  Step step(const toml::node& node) const {
    const std::string name = text(node);
    try {
      return step_named(name);
    } catch (const Error& error) {
      fail(node, error.what());
    }
  }

  std::string declared(const toml::node& where, const std::string& fact) const {
    if (!signature_.fact_types.contains(fact)) {
      fail(where, fmt::format("'{}' is not declared under [facts]", fact));
    }
    return fact;
  }

  std::string advice(const toml::node& node) const {
    std::string paragraph = prose(node);
    for (const std::string& fact : facts_named_in(paragraph)) declared(node, fact);
    return paragraph;
  }

  Json fact_value(const toml::node& node, FactType type) const {
    if (type == FactType::kString) return text(node);
    if (type == FactType::kNumber && node.is_floating_point())
      return node.as_floating_point()->get();
    if (type != FactType::kIntegers && node.is_integer()) return node.as_integer()->get();
    if (type != FactType::kIntegers || !node.is_homogeneous(toml::node_type::integer) ||
        !node.is_array()) {
      fail(node, "the value is not of the type declared under [facts]");
    }
    Json values = Json::array();
    for (const toml::node& item : *node.as_array()) values.push_back(item.as_integer()->get());
    return values;
  }

  Json fact_values(const toml::table& parent) const {
    Json facts = Json::object();
    for (const auto& [key, node] : table(parent, "facts")) {
      const std::string name = declared(node, std::string(key.str()));
      facts[name] = fact_value(node, signature_.fact_types.at(name));
    }
    return facts;
  }

  void add_lookup(std::string_view fact, const toml::table& source) {
    allow_only(source, {"from", "values"});
    const toml::node& from = required(source, "from");
    Lookup lookup{declared(source, std::string(fact)), declared(from, text(from))};
    for (const auto& [key, value] : table(source, "values")) {
      lookup.values[std::string(key.str())] = text(value);
    }
    signature_.lookups.push_back(std::move(lookup));
  }

  Regex regex(const toml::node* node, std::string_view flags = "") const {
    if (node == nullptr) return {};
    Regex result(std::string(flags) + text(*node));
    if (regexes_ == Regexes::kTrusted) return result;
    const RE2& compiled = result.compiled();
    if (!compiled.ok()) fail(*node, "bad regular expression: " + compiled.error());
    if (result.found_in("")) fail(*node, "this regular expression matches an empty line");
    for (const auto& [group, index] : compiled.NamedCapturingGroups()) {
      declared(*node, fact_of_group(signature_, group));
    }
    return result;
  }

  Example example(const toml::node& node) const {
    if (node.is_string()) return {.text = text(node)};
    const toml::table& source = as_table(node);
    allow_only(source, {"text", "facts", "step"});
    Example result{text(required(source, "text")), fact_values(source)};
    if (source.contains("step")) result.step = step(*source.get("step"));
    return result;
  }

  Pattern pattern(const toml::table& source) const {
    allow_only(source,
               {"regex", "unless", "context", "unless_context", "steps", "generic", "harmless",
                "transient", "scope", "confidence", "advice", "facts", "examples"});
    Pattern result{.regex = regex(&required(source, "regex")),
                   .unless = regex(source.get("unless")),
                   .context = regex(source.get("context"), "(?m)"),
                   .unless_context = regex(source.get("unless_context"), "(?m)"),
                   .generic = flag(source, "generic"),
                   .harmless = flag(source, "harmless"),
                   .transient = flag(source, "transient"),
                   .scope = signature_.scope,
                   .advice = signature_.advice,
                   .facts = fact_values(source)};
    if (const toml::node* node = source.get("scope")) result.scope = scope(*node);
    if (const toml::node* node = source.get("advice")) result.advice = advice(*node);
    if (const toml::node* node = source.get("confidence")) {
      result.confidence = one_of<Confidence>(*node, {"certain", "likely", "possible"});
    }
    for (const toml::node& node : list(source, "steps")) result.steps.push_back(step(node));
    for (const toml::node& node : list(source, "examples"))
      result.examples.push_back(example(node));
    return result;
  }

  std::string_view file_;
  Regexes regexes_;
  Signature signature_;
};

}  // namespace

Signature parse_signature(std::string_view toml, std::string_view file, Regexes regexes) {
  return SignatureParser(file, regexes).parse(parse_toml(toml, file));
}

}  // namespace tvtriage
