// Fixes to a target's form and limits and to the tuner's settings, and faults of the installation.
#include <re2/re2.h>

#include <cmath>

#include "base/edits.h"
#include "base/text.h"
#include "triage/inspection/proofs.h"
#include "tuners/tvm/fixes/cure.h"
#include "tuners/tvm/fixes/targets.h"

namespace tvtriage::tvm_fixes {
namespace {

bool is_meta_schedule(const Cure& cure) {
  const std::string& name = cure.diagnosis.context.tuner_name;
  return name == "MetaSchedule" || name == "direct build";
}

// Only this postprocessor holds candidates to the target's limits.
bool checks_limits(const Cure& cure) {
  const Json& names = member(cure.inputs.task.settings.json(), "postprocs");
  return !names.is_array() || std::count(names.begin(), names.end(), Json("VerifyGPUCode")) > 0;
}

Json limits_to_lower(const Cure& cure) {
  Json changes = Json::object();
  const Diagnosis& diagnosis = cure.diagnosis;
  if (const std::string corrected = cure.fact("corrected_target"); !corrected.empty()) {
    const Json target = parse_json(corrected);
    for (const auto& each : target.items()) {
      if (member(cure.target().json(), each.key()) != each.value())
        changes[each.key()] = each.value();
    }
  } else if (const std::optional<ExceededLimit> limit = exceeded_limit(diagnosis)) {
    const auto lower = [&](const char* key) {
      const auto value = static_cast<std::int64_t>(limit->value);
      if (cure.target().limit(key) > value) changes[key] = value;
    };
    if (limit->is_shared_memory) lower("max_shared_memory_per_block");
    if (!limit->is_shared_memory) lower("max_threads_per_block");
    if (!limit->is_shared_memory) lower("max_num_threads");
  }
  return changes;
}

// The one key that is a slip of the fingers away, or the only one that there is.
std::string meant_key(const std::string& asked, const std::vector<std::string>& keys) {
  constexpr std::size_t kMostEdits = 2;
  std::vector<std::string> close;
  for (const std::string& key : keys) {
    if (key == asked) return "";
    if (edit_distance(clip(asked, 200), clip(key, 200)) <= kMostEdits) close.push_back(key);
  }
  return close.size() == 1 ? close.front() : keys.size() == 1 ? keys.front() : "";
}

// As numbers, so that 0.1.9 comes before 0.1.15.
std::array<int, 3> version_of(const std::string& text) {
  std::array<int, 3> parts{};
  RE2::PartialMatch(text, R"(^(\d{1,6})\.(\d{1,6})\.(\d{1,6}))", parts.data(), &parts[1],
                    &parts[2]);
  return parts;
}

}  // namespace

void cure_invalid_target(Cure& cure) {
  if (!cure.is("invalid-target")) return;
  const std::string situation = cure.diagnosis.situation;
  Json& facts = cure.diagnosis.facts;
  if (situation == "no-cores") {
    // The message gives the host's.
    if (cure.of_device("cores").is_number()) facts["cores"] = cure.of_device("cores");
    if (facts.contains("cores")) cure.change("target", {{"num-cores", facts["cores"]}}, "");
  } else if (situation == "string-target") {
    cure.change("target", parse_target_string(cure.fact("target")), "");
  } else if (situation == "unknown-key" && cure.target().json().contains(cure.fact("attribute"))) {
    cure.change("target", {{cure.fact("attribute"), nullptr}}, "");
  } else if (situation == "no-limit" && cure.target().kind() == "cuda") {
    // Every CUDA device has these.
    Json changes = {{"max_threads_per_block", 1024},
                    {"max_shared_memory_per_block", kCudaDefaultSharedBytes}};
    for (const auto& each : cure.target().json().items()) changes.erase(each.key());
    cure.change("target", changes, "");
  }
}

void cure_overstated_limits(Cure& cure) {
  if (!is_meta_schedule(cure)) return;
  const Json changes = limits_to_lower(cure);
  if (changes.empty()) return;
  if (!checks_limits(cure)) {
    cure.diagnosis.situation = "limits-not-checked";
    return;
  }
  cure.change("target", changes, "");
  cure.diagnosis.fix->needs_new_candidates = true;
}

void cure_time_limit(Cure& cure) {
  // Enough to tell a slow candidate from one that hangs.
  constexpr double kFactor = 10;
  constexpr double kLeastSeconds = 10;
  const bool is_build = cure.is("build-timeout");
  const std::string& situation = cure.diagnosis.situation;
  if ((!is_build && !cure.is("run-timeout")) || situation == "stuck" || situation == "watchdog")
    return;
  const Settings& settings = cure.inputs.task.settings;
  double limit = is_build ? settings.build_limit() : settings.run_limit();
  if (limit == 0) limit = number_member(cure.diagnosis.facts, "seconds", 0);
  const bool knows_runner = cure.is_local() || cure.is_remote();
  const std::string& tuner = cure.diagnosis.context.tuner_name;
  const bool is_older = tuner == "AutoTVM" || tuner == "auto_scheduler";
  if (limit <= 0 || (!is_meta_schedule(cure) && !is_older) || (!is_build && !knows_runner)) return;
  const auto longer =
      static_cast<std::int64_t>(std::ceil(std::clamp(limit * kFactor, kLeastSeconds, 1e9)));
  Json changes = {{"timeout_sec", longer}};
  if (!is_build && cure.is_remote() && !is_older)
    changes = {{"rpc_config", {{"session_timeout_sec", longer}}}};
  cure.change("settings", {{is_build ? "builder" : "runner", changes}}, "");
}

void cure_tracker_key(Cure& cure) {
  if (!cure.is("rpc-no-device")) return;
  Json& facts = cure.diagnosis.facts;
  // What a tracker last told a runner that then gave up.
  if (const Json& told = member(cure.inputs.environment, "tracker"); !facts.contains("key")) {
    for (const char* name : {"key", "keys"}) {
      if (!text_member(told, name).empty()) facts[name] = told[name];
    }
  }
  const std::string& situation = cure.diagnosis.situation;
  if (cure.fact("key").empty() || situation == "all-busy" || situation == "servers-gone") return;
  const std::string listed = cure.fact("keys");
  std::vector<std::string> keys;
  re2::StringPiece rest(listed);
  for (std::string key; RE2::FindAndConsume(&rest, R"(([^,\s]+))", &key);) keys.push_back(key);
  if (keys.empty() || std::count(keys.begin(), keys.end(), cure.fact("key")) > 0) return;
  cure.diagnosis.situation = "wrong-key";
  if (const std::string key = meant_key(cure.fact("key"), keys); !key.empty())
    cure.change("settings", {{"runner", {{"rpc_config", {{"tracker_key", key}}}}}}, "");
}

void find_faulty_installation(Cure& cure) {
  // TVM says nothing if the library of a back end does not load.
  std::string backend = cure.fact("backend");
  for (char& letter : backend) letter = static_cast<char>(std::tolower(letter));
  const std::string library = text_member(cure.of_tvm("unloaded"), backend);
  if (cure.is("backend-not-enabled") && !cure.is_remote() && !library.empty()) {
    cure.rename(
        "unloaded-runtime", {{"library", library}, {"backend", backend}},
        {"environment", fmt::format("this TVM has a {} runtime, which did not load for want of {}",
                                    backend, library)},
        Confidence::kCertain);
  }

  if (!cure.diagnosis.cause->has(Trait::kCrash) || cure.fact("signal") != "SIGSEGV") return;
  for (const Json& conflict : member(cure.diagnosis.context.tuner->manifest, "conflicts")) {
    const std::string package = text_member(conflict, "package");
    const std::string has = text_member(member(cure.inputs.environment, "packages"), package);
    const std::string version = plain_text(cure.of_tvm("version"));
    if (!version.starts_with(text_member(conflict, "release")) ||
        version_of(has) < version_of(text_member(conflict, "since")))
      continue;
    return cure.rename(
        "package-conflict", {{"package", package}, {"version", member(conflict, "use")}},
        {"environment", fmt::format("TVM {} crashes with {} {}", version, package, has)},
        Confidence::kLikely);
  }
}

}  // namespace tvtriage::tvm_fixes
