#include "triage/matching/signature_file.h"

#include <re2/re2.h>

#include <algorithm>
#include <initializer_list>

#include "base/error.h"
#include "base/text.h"
#include "base/toml_file.h"
#include "triage/matching/facts.h"

namespace tvtriage {

struct SignatureFile::Parsed {
  toml::table root;
  std::string name;
  const Tuner* owner;
  Regexes regexes;
};

class SignatureFile::Parser : TomlReader {
 public:
  Parser(const Parsed& file, Signature& signature)
      : TomlReader(file.name), file_(file), signature_(signature) {}

  void define() {
    const toml::table& root = file_.root;
    allow_only(root,
               {"id", "title", "explanation", "advice", "advice_case", "scope", "symptom", "traits",
                "proofs", "explains", "distinct_by", "near_misses", "facts", "lookup", "pattern"});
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
    if (root.contains("traits")) signature_.traits.emplace();
    for (const toml::node& node : list(root, "traits")) signature_.traits->set(trait(node));
    add_facts(root);
    for (const toml::node& name : list(root, "distinct_by")) {
      signature_.distinct_by.push_back(declared(name, text(name)));
    }
    signature_.advice = advice(required(root, "advice"));
    add_cases_and_patterns(root, nullptr);
  }

  void extend() {
    const toml::table& root = file_.root;
    allow_only(root, {"extends", "unless", "advice", "advice_case", "proofs", "near_misses",
                      "facts", "lookup", "pattern"});
    add_facts(root);
    if (const toml::node* node = root.get("advice")) {
      signature_.advice_cases.insert(signature_.advice_cases.begin(),
                                     {.owner = file_.owner, .text = advice(*node)});
    }
    if (const Regex veto = regex(root.get("unless"))) {
      for (Pattern& each : signature_.patterns) {
        if (each.owner != nullptr) continue;
        each.unless = each.unless
                          ? Regex(fmt::format("(?:{})|{}", each.unless.source(), veto.source()))
                          : veto;
      }
    }
    add_cases_and_patterns(root, file_.owner);
  }

  std::vector<AdviceCase> general_advice() const {
    std::vector<AdviceCase> cases;
    for (const auto& [key, node] : file_.root) {
      cases.push_back(
          {.owner = file_.owner, .situations = {std::string(key.str())}, .text = prose(node)});
    }
    return cases;
  }

  std::vector<AdviceCase> terms() const {
    std::vector<AdviceCase> cases;
    for (const auto& [name, wordings] : file_.root) {
      for (const toml::node& node : list(file_.root, name.str())) {
        AdviceCase& each = cases.emplace_back(conditions(as_table(node), file_.owner, "text"));
        each.situations = {std::string(name.str())};
        each.text = prose(required(as_table(node), "text"));
      }
    }
    return cases;
  }

  std::vector<ContextClue> clues() const {
    allow_only(file_.root, {"backend", "platform", "runner", "tuner"});
    std::vector<ContextClue> all;
    for (const auto& [name, field] :
         {std::pair("backend", &RunContext::backend), std::pair("platform", &RunContext::platform),
          std::pair("runner", &RunContext::runner), std::pair("tuner", &RunContext::tuner_name)}) {
      for (const toml::node& node : list(file_.root, name)) {
        const toml::table& source = as_table(node);
        allow_only(source, {"is", "regex", "unless"});
        all.push_back({field, text(required(source, "is")), regex(&required(source, "regex")),
                       regex(source.get("unless"))});
      }
    }
    return all;
  }

 private:
  void add_facts(const toml::table& root) {
    for (const auto& [name, type] : table(root, "facts")) {
      signature_.fact_types.emplace(name.str(), fact_type(type));
    }
    for (const auto& [name, node] : table(root, "lookup")) add_lookup(name.str(), as_table(node));
  }

  // New entries go before the existing ones, which are more general.
  void add_cases_and_patterns(const toml::table& root, const Tuner* advice_owner) {
    const auto prepend = [&](auto& items, std::string_view key, auto parse) {
      std::ptrdiff_t index = 0;
      for (const toml::node& node : list(root, key))
        items.insert(items.begin() + index++, parse(node));
    };
    prepend(signature_.proofs, "proofs", [&](auto& node) { return text(node); });
    prepend(signature_.near_misses, "near_misses", [&](auto& node) { return text(node); });
    prepend(signature_.advice_cases, "advice_case",
            [&](auto& node) { return advice_case(as_table(node), advice_owner); });
    prepend(signature_.patterns, "pattern", [&](auto& node) { return pattern(as_table(node)); });
  }

  AdviceCase conditions(const toml::table& source, const Tuner* owner,
                        std::string_view text_key) const {
    allow_only(source, {"situations", "tuners", "backends", "steps", "platforms", "runners",
                        "sources", text_key});
    AdviceCase result{owner,
                      texts(source, "situations"),
                      texts(source, "tuners"),
                      texts(source, "backends"),
                      steps(source),
                      texts(source, "platforms"),
                      texts(source, "runners")};
    for (const toml::node& node : list(source, "sources"))
      result.sources.push_back(one_of<AdviceSource>(node, {"log", "bundle", "replay", "doctor"}));
    return result;
  }

  AdviceCase advice_case(const toml::table& source, const Tuner* owner) const {
    AdviceCase result = conditions(source, owner, "advice");
    result.text = advice(required(source, "advice"));
    return result;
  }

  std::size_t trait(const toml::node& node) const {
    return one_of<std::size_t>(
        node, {"no-answer", "lost-session", "crash", "compiler-crash", "kernel-fault",
               "thread-limit", "wrong-machine", "unreachable"});
  }

  std::vector<Step> steps(const toml::table& parent) const {
    std::vector<Step> all;
    for (const toml::node& node : list(parent, "steps")) all.push_back(step(node));
    return all;
  }

  // One paragraph, however the file wraps it.
  std::string prose(const toml::node& node) const {
    static const RE2 line_break(R"([ \t]*\r?\n[ \t]*)");
    std::string paragraph(trim(text(node)));
    RE2::GlobalReplace(&paragraph, line_break, " ");
    return paragraph;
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
    for (const std::string& fact : facts_named_in(paragraph)) {
      if (!fact.starts_with('@')) declared(node, fact);
    }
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
    if (file_.regexes == Regexes::kTrusted) return result;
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
    allow_only(source, {"regex", "unless", "context", "unless_context", "steps", "generic",
                        "harmless", "transient", "scope", "confidence", "advice", "situation",
                        "facts", "examples", "product_over"});
    Pattern result{.regex = regex(&required(source, "regex")),
                   .unless = regex(source.get("unless")),
                   .context = regex(source.get("context"), "(?m)"),
                   .unless_context = regex(source.get("unless_context"), "(?m)"),
                   .steps = steps(source),
                   .generic = flag(source, "generic"),
                   .harmless = flag(source, "harmless"),
                   .transient = flag(source, "transient"),
                   .scope = signature_.scope,
                   .owner = file_.owner,
                   .facts = fact_values(source)};
    if (const toml::node* node = source.get("scope")) result.scope = scope(*node);
    if (const toml::node* node = source.get("advice")) result.advice = advice(*node);
    if (const toml::node* node = source.get("confidence")) {
      result.confidence = one_of<Confidence>(*node, {"certain", "likely", "possible"});
    }
    if (const toml::node* node = source.get("situation")) result.situation = text(*node);
    for (const auto& [fact, node] : table(source, "product_over")) {
      if (!node.is_number()) fail(node, "expected a number");
      result.product_over[declared(node, std::string(fact.str()))] = node.value_or(0.0);
    }
    for (const toml::node& node : list(source, "examples"))
      result.examples.push_back(example(node));
    return result;
  }

  const Parsed& file_;
  Signature& signature_;
};

SignatureFile::SignatureFile(std::string_view toml, std::string name, const Tuner* owner,
                             Regexes regexes) {
  toml::table root = parse_toml(toml, name);
  parsed_ = std::make_shared<Parsed>(Parsed{std::move(root), std::move(name), owner, regexes});
}

std::string SignatureFile::extends() const {
  const toml::node* id = parsed_->root.get("extends");
  return id == nullptr ? "" : TomlReader(parsed_->name).text(*id);
}

Signature SignatureFile::define() const {
  Signature signature;
  Parser(*parsed_, signature).define();
  return signature;
}

void SignatureFile::extend(Signature* cause) const {
  if (cause == nullptr) {
    TomlReader(parsed_->name)
        .fail(*parsed_->root.get("extends"), fmt::format("no cause is named '{}'", extends()));
  }
  Parser(*parsed_, *cause).extend();
}

std::vector<AdviceCase> SignatureFile::terms() const {
  Signature unused;
  return Parser(*parsed_, unused).terms();
}

std::vector<ContextClue> SignatureFile::clues() const {
  Signature unused;
  return Parser(*parsed_, unused).clues();
}

std::vector<AdviceCase> SignatureFile::general_advice() const {
  Signature unused;
  return Parser(*parsed_, unused).general_advice();
}

}  // namespace tvtriage
