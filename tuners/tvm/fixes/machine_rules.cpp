// Fixes that make the target, or the compiler, suit the machine that runs the kernels.
#include <re2/re2.h>

#include "base/text.h"
#include "triage/inspection/object_file.h"
#include "tuners/tvm/fixes/cure.h"
#include "tuners/tvm/fixes/script_lines.h"
#include "tuners/tvm/fixes/targets.h"

namespace tvtriage::tvm_fixes {
namespace {

constexpr int kFirstWithoutTargetScope = 24;  // whose CUDA build no longer enters the target

std::string host_architecture(const Cure& cure) {
  return architecture_of(text_member(member(cure.inputs.environment, "host"), "machine"));
}

std::string triple_of(const Cure& cure) { return text_member(cpu_part(cure.target()), "mtriple"); }

std::string target_architecture(const Cure& cure) {
  return triple_of(cure).empty() ? host_architecture(cure) : architecture_of(triple_of(cure));
}

// As far as it decides the format of objects. Empty if the triple does not say.
std::string system_of(const std::string& triple) {
  std::string system;
  RE2::PartialMatch(triple, "-(apple|linux|windows)", &system);
  return system;
}

std::string variable(const Cure& cure, std::string_view name) {
  return text_member(cure.inputs.task.settings.variables(), name);
}

// `kind` is "ndk" or "cross".
std::string installed_for(const Cure& cure, std::string_view kind, std::string_view architecture) {
  return text_member(member(cure.of_tvm("installed"), kind), architecture);
}

// The keys of a target that describe the device's CPU. Null if that is not known.
Json cpu_of_device(const Cure& cure) {
  if (cure.of_device("cpu_target").is_object()) return cure.of_device("cpu_target");
  if (cure.of_device("system") == "apple" &&
      architecture_of(cure.inputs.device.machine()) == "aarch64")
    return {{"mtriple", "arm64-apple-darwin"}};
  return {};
}

void build_for(Cure& cure, const Json& cpu) {
  const std::string triple = text_member(cpu, "mtriple");
  cure.diagnosis.facts["device_triple"] = triple;
  cure.change("target", cpu_changes(cure.target(), cpu),
              cpu_part(cure.target()).is_object() ? "built-for-other-device" : "no-host-target");
}

// The build links, so the linker there is for another machine than the objects.
void cure_linker_of_build(Cure& cure) {
  std::string ndk_triple;
  RE2::PartialMatch(variable(cure, "TVM_NDK_CC"), R"((\w+-linux-android(?:eabi)?)\d*-[^/]*$)",
                    &ndk_triple);
  const std::string built_for = target_architecture(cure);
  if (!ndk_triple.empty() && architecture_of(ndk_triple) != built_for &&
      built_for == host_architecture(cure))
    return build_for(cure, {{"mtriple", ndk_triple}});
  if (built_for == host_architecture(cure) || contains(triple_of(cure), "android")) return;
  cure.diagnosis.situation = "host-linker";
  const std::string cross = installed_for(cure, "cross", built_for);
  if (!cross.empty() && cross != variable(cure, "CXX") && contains(triple_of(cure), "linux"))
    cure.change("environment", {{"CXX", cross}}, "");
}

}  // namespace

void cure_wrong_machine(Cure& cure) {
  const std::string& situation = cure.diagnosis.situation;
  const bool lacks_host = situation == "missing-entry" && !cpu_part(cure.target()).is_object();
  if ((!cure.diagnosis.cause->has(Trait::kWrongMachine) && !lacks_host) || cure.target().empty() ||
      situation == "not-position-independent")
    return;
  const std::string built_for = target_architecture(cure);
  const std::string own_system = system_of(plain_text(cure.of_tvm("triple")));
  const std::string system = system_of(triple_of(cure));
  if (cure.is_local() && !own_system.empty() && !system.empty() && system != own_system)
    return cure.change("target", cpu_changes(cure.target(), Json::object()),
                       "built-for-other-system");
  if (const std::optional<int> number = machine_number(built_for == "arm" ? "armv7" : built_for);
      number && !lacks_host)
    cure.diagnosis.facts.emplace("machine", machine_name(*number));
  if (cure.is_local()) {
    if (!built_for.empty() && built_for != host_architecture(cure))
      cure.change("target", cpu_changes(cure.target(), Json::object()), "built-for-other-host");
    return;
  }
  if (cure.failed_in_build()) return cure_linker_of_build(cure);
  const Json cpu = cpu_of_device(cure);
  const std::string triple = text_member(cpu, "mtriple");
  if (cpu.is_null()) {
    cure.diagnosis.fix_subject.awaits_survey = cure.is_remote();
  } else if (triple != triple_of(cure) || situation == "float-abi") {
    build_for(cure, cpu);
  }
}

void cure_lacking_instructions(Cure& cure) {
  const Json& cpu = cpu_part(cure.target());
  if (!cpu.contains("mcpu") && !cpu.contains("mattr")) return;
  Diagnosis& diagnosis = cure.diagnosis;
  const std::string lacking = text_member(cure.inputs.device.json(), "lacks");
  const bool server_died = diagnosis.cause->has(Trait::kLostSession) && cure.is_remote() &&
                           diagnosis.context.step >= Step::kRun;
  if (server_died && cure.of_device("lacks").is_null()) {
    diagnosis.situation = "may-lack-instructions";
    diagnosis.fix_subject.awaits_survey = true;
  } else if (server_died && !lacking.empty()) {
    cure.rename("lacking-instructions", {{"lacks", lacking}},
                {"device", "it cannot run the target's instructions: " + lacking},
                Confidence::kLikely);
  } else if (server_died) {
    diagnosis.situation.clear();
  }
  if (diagnosis.situation != "illegal-instruction" && diagnosis.situation != "lacking-instructions")
    return;
  // Where nothing is known of the device, a generic CPU is sure to do.
  Json wanted =
      cure.of_device("tested_cpu").is_object() ? cure.of_device("tested_cpu") : Json::object();
  const Json& own_cpu = cure.of_tvm("cpu");
  if (wanted.empty() && cure.is_local() && own_cpu.is_string() &&
      (own_cpu != member(cpu, "mcpu") || cpu.contains("mattr")))
    wanted["mcpu"] = own_cpu;
  for (const char* key : {"mtriple", "mfloat-abi", "mabi"}) {
    if (cpu.contains(key)) wanted[key] = cpu[key];
  }
  cure.change("target", cpu_changes(cure.target(), wanted), "");
}

void cure_cuda_architecture(Cure& cure) {
  const bool was_not_told = cure.diagnosis.situation == "no-architecture";
  if (cure.target().kind() != "cuda" || (!cure.is("target-mismatch") && !was_not_told)) return;
  std::string own = cure.inputs.device.compute_version();
  std::erase(own, '.');
  const std::string named = text_member(cure.target().json(), "arch");
  const bool differs =
      !own.empty() && !RE2::FullMatch(named, "sm_" + RE2::QuoteMeta(own) + "[a-z]?");
  if (differs) {
    cure.diagnosis.facts["device_arch"] = "sm_" + own;
    cure.change("target", {{"arch", "sm_" + own}}, "other-architecture");
  }
  // Without the target's scope, TVM compiles for the GPU of the machine that builds.
  const bool may_be_ignored = cure.release() >= kFirstWithoutTargetScope && !cure.is_local() &&
                              cure.inputs.task.tuner == "MetaSchedule" &&
                              !contains(build_function_of(cure.inputs.task), "in_target_scope");
  const bool is_wrong_binary = !own.empty() && cure.diagnosis.confidence == Confidence::kCertain;
  if (may_be_ignored && (differs || was_not_told || is_wrong_binary)) {
    cure.change("settings", {{"builder", {{"in_target_scope", true}}}},
                differs ? "" : "architecture-ignored");
  }
}

void cure_unnamed_compiler(Cure& cure) {
  if (!cure.is("toolchain-missing") || (!cure.failed_in_build() && !cure.is_local())) return;
  const std::string situation = cure.diagnosis.situation;
  const std::string tool = cure.fact("tool");
  const Json& installed = cure.of_tvm("installed");
  const auto is_named_by = [&](std::string_view name) {
    return !tool.empty() && fs::path(variable(cure, name)).filename() == tool;
  };
  const auto name = [&](const char* key, const std::string& path, std::string_view suffix = "") {
    if (path.empty() || path == variable(cure, key)) return;
    cure.diagnosis.facts["installed"] = path;
    cure.change("environment", {{key, path + std::string(suffix)}}, "compiler-not-named");
  };
  if (situation == "ndk-not-named" || is_named_by("TVM_NDK_CC")) {
    name("TVM_NDK_CC", installed_for(cure, "ndk", target_architecture(cure)));
  } else if (tool == "nvcc") {
    name("PATH", fs::path(text_member(installed, "nvcc")).parent_path(), ":$PATH");
  } else if (situation == "no-compiler" || tool == "g++" || is_named_by("CXX") ||
             is_named_by("CC")) {
    const std::string built_for = target_architecture(cure);
    name("CXX", built_for == host_architecture(cure) ? text_member(installed, "host")
                                                     : installed_for(cure, "cross", built_for));
  }
}

}  // namespace tvtriage::tvm_fixes
