#include "tuners/tvm/fixes/script_lines.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include "base/text.h"
#include "tuners/tvm/fixes/targets.h"

namespace tvtriage::tvm_fixes {
namespace {

using Lines = std::vector<std::string>;

// A string in JSON's spelling is one in Python's too.
std::string literal(const Json& value) {  // NOLINT(misc-no-recursion): parsing limits the depth
  if (value.is_null()) return "None";
  if (value.is_boolean()) return value == true ? "True" : "False";
  if (!value.is_structured()) return dump_json(value);
  Lines parts;
  for (const auto& each : value.items()) {
    parts.push_back((value.is_object() ? dump_json(each.key()) + ": " : "") +
                    literal(each.value()));
  }
  return fmt::format(value.is_object() ? fmt::runtime("{{{}}}") : fmt::runtime("[{}]"),
                     fmt::join(parts, ", "));
}

void add_target(const Json& changes, const FixInputs& inputs, Lines& lines) {
  if (inputs.task.target.empty() && !changes.contains("kind")) {
    for (const auto& each : changes.items())
      lines.push_back(
          fmt::format("{}: {},  # in the target", literal(each.key()), literal(each.value())));
    return;
  }
  const Target base = changes.contains("kind") ? Target() : inputs.task.target;
  Json target = changed(base, changes).json();
  // TVM has filled in its own machine's, which the script does not name.
  const Json& own_triple = member(member(inputs.environment, "tvm"), "triple");
  if (!own_triple.is_null() && member(target, "mtriple") == own_triple) target.erase("mtriple");
  lines.push_back(fmt::format("target = tvm.target.Target({})", literal(target)));
}

void add_environment(const Json& variables, Lines& lines) {
  constexpr std::string_view kPath = ":$PATH";
  lines.emplace_back("import os");
  for (const auto& each : variables.items()) {
    std::string value = plain_text(each.value());
    const bool extends_path = value.ends_with(kPath);
    if (extends_path) value.resize(value.size() - kPath.size() + 1);
    lines.push_back(fmt::format("os.environ[{}] = {}{}  # before the builder and runner are made",
                                literal(each.key()), literal(value),
                                extends_path ? R"( + os.environ["PATH"])" : ""));
  }
}

// Makes the builder's function run within `scope`.
void wrap_build(const std::string& name, const std::string& scope, const FixInputs& inputs,
                Lines& lines) {
  // Its name in the script, without that of its module.
  std::string own = build_function_of(inputs.task);
  own.erase(0, own.rfind('.') + 1);
  if (own.empty()) {  // TVM's own cannot be pickled for the workers
    own = "default_build";
    lines.insert(lines.end(), {"def default_build(*arguments):",
                               "    from tvm.s_tir.meta_schedule.builder import local_builder",
                               "    return local_builder.default_build(*arguments)"});
  }
  if (!RE2::FullMatch(own, R"(\w*)")) own = "YOUR_BUILD_FUNCTION";
  lines.insert(lines.end(), {"def " + name + "(build):", "    def scoped(mod, target, params):",
                             "        with " + scope + ":",
                             "            return build(mod, target, params)", "    return scoped",
                             fmt::format("f_build={}({}),  # in LocalBuilder(...)", name, own)});
}

void add_settings(const Json& settings, const FixInputs& inputs, const RunContext& context,
                  Lines& lines) {
  const bool is_older = context.tuner_name == "AutoTVM" || context.tuner_name == "auto_scheduler";
  const auto add = [&](const Json& value, std::string_view name, std::string_view place) {
    if (!value.is_null())
      lines.push_back(fmt::format("{}={},  # in {}(...)", name, literal(value), place));
  };
  const Json& builder = member(settings, "builder");
  const Json& runner = member(settings, "runner");
  const Json& rpc = member(runner, "rpc_config");
  const std::string_view limit = is_older ? "timeout" : "timeout_sec";
  add(member(builder, "timeout_sec"), limit, "LocalBuilder");
  add(member(runner, "timeout_sec"), limit,
      context.runner == "remote" ? "RPCRunner" : "LocalRunner");
  add(member(rpc, "session_timeout_sec"), "session_timeout_sec", "RPCConfig");
  const bool has_config =
      context.tuner_name == "MetaSchedule" || context.tuner_name == "direct build";
  add(member(rpc, "tracker_key"), has_config ? "tracker_key" : "key",
      has_config ? "RPCConfig"
      : is_older ? "RPCRunner"
                 : "request");
  if (builder.contains("in_target_scope")) wrap_build("in_target_scope", "target", inputs, lines);
  if (const Json& passes = member(builder, "disabled_passes"); !passes.is_null()) {
    wrap_build("without_passes",
               fmt::format("tvm.transform.PassContext(disabled_pass={})", literal(passes)), inputs,
               lines);
  }
}

}  // namespace

std::string build_function_of(const Task& task) {
  return text_member(member(member(task.settings.json(), "builder"), "custom"), "f_build");
}

Lines script_lines(const Json& changes, const FixInputs& inputs, const RunContext& context) {
  Lines lines;
  if (changes.contains("environment")) add_environment(changes["environment"], lines);
  if (changes.contains("target")) add_target(changes["target"], inputs, lines);
  if (changes.contains("settings")) add_settings(changes["settings"], inputs, context, lines);
  return lines;
}

}  // namespace tvtriage::tvm_fixes
