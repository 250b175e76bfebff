#include "triage/diagnosis/artifact_rules.h"

#include <algorithm>

#include "base/text.h"
#include "triage/inspection/kernel_resources.h"
#include "triage/inspection/linkage.h"

namespace tvtriage {
namespace {

constexpr int kLoaderExit = 127;

// A message that names another cause stands: that fault came first.
bool gives_way(const Diagnosis& reported, const Diagnosis& proof) {
  if (is_vague(reported) || proof.cause->can_explain(*reported.cause)) return true;
  const bool lacks_figures =
      proof.facts.contains("requested") && !reported.facts.contains("requested");
  return reported.cause == proof.cause && lacks_figures &&
         (!reported.facts.contains("resource") || reported.variant == proof.variant);
}

}  // namespace

bool is_vague(const Diagnosis& diagnosis) {
  return !diagnosis.known() || diagnosis.generic || diagnosis.confidence == Confidence::kPossible;
}

Diagnosis in_place_of(const Diagnosis& replaced, Diagnosis better) {
  better.symptom = replaced.cause->symptom ? replaced.cause : replaced.symptom;
  if (!replaced.evidence.empty()) better.evidence.push_back(replaced.evidence.front());
  if (!replaced.known()) better.confidence = std::max(better.confidence, Confidence::kLikely);
  return better;
}

Device ArtifactRules::claimed_device(const Candidate& candidate) {
  return setup_.claimed_device(candidate.task, candidate.device);
}

// The claimed device, less each limit that a passing candidate exceeded.
Device ArtifactRules::believed_device(const Candidate& candidate) {
  using enum Excess::Resource;
  Device device = claimed_device(candidate);
  const auto check = [&](std::optional<Limit>& limit, Excess::Resource resource,
                         std::string_view unit) {
    const Amount passed = limit ? survey_.baseline().largest(resource, candidate) : std::nullopt;
    if (!passed || *passed <= limit->value) return;
    setup_.add_note(
        fmt::format("A candidate passed with {} {}, so the limit of {} ({}) was not used.",
                    with_commas(*passed), unit, with_commas(limit->value), limit->source));
    limit.reset();
  };
  check(device.shared_bytes, kSharedBytes, "bytes of shared memory");
  check(device.static_shared_bytes, kStaticSharedBytes, "bytes of static shared memory");
  check(device.threads, kThreads, "threads in a block");
  check(device.grid_y_and_z, kGridY, "blocks on blockIdx.y");
  check(device.grid_y_and_z, kGridZ, "blocks on blockIdx.z");
  return device;
}

// The machine that had to load it. A loopback address is not taken for the tuner's own machine,
// because adb and ssh forward ports.
Device ArtifactRules::loader_of(const Candidate& candidate) {
  if (const std::optional<Artifact>& passed = survey_.baseline().artifact(candidate)) {
    if (passed->machines().size() != 1) return {};
    const ObjectFile& object = passed->objects.front();
    return {.name = "as a candidate that passed on it shows",
            .machine = object.machine,
            .object_format = object.format};
  }
  if (candidate.device.host().empty()) {
    Device device = claimed_device(candidate);
    if (device.name.empty()) device.name = "as its server's program shows";
    return device;
  }
  const std::optional<int> number = machine_number(setup_.host_machine(candidate.task));
  return {.name = "the machine that ran the tuner", .machine = number ? machine_name(*number) : ""};
}

std::optional<Diagnosis> ArtifactRules::fault_of_module(const Artifact& artifact,
                                                        const Candidate& candidate) {
  if (std::optional<Diagnosis> fault = wrong_machine(artifact, loader_of(candidate), catalogue_))
    return fault;
  const LinkageRules* rules = linkage_rules_for(setup_.task(candidate.task), artifact);
  if (rules == nullptr || !rules->lacks_entry(artifact)) return std::nullopt;
  const std::optional<Artifact>& passed = survey_.baseline().artifact(candidate);
  if (passed && rules->lacks_entry(*passed)) return std::nullopt;
  return rules->missing_entry(artifact, catalogue_);
}

std::optional<Diagnosis> ArtifactRules::fault_of_symbols(const Artifact& artifact,
                                                         const Candidate& candidate) {
  if (candidate.worker.known() && candidate.worker.exit_code != kLoaderExit) return std::nullopt;
  const LinkageRules* rules = linkage_rules_for(setup_.task(candidate.task), artifact);
  if (rules == nullptr) return std::nullopt;
  const std::vector<std::string> symbols = rules->unprovided_symbols(artifact);
  if (symbols.empty()) return std::nullopt;
  // If a pass needs such a symbol too, the device has some library that we cannot see.
  const std::optional<Artifact>& passed = survey_.baseline().artifact(candidate);
  if (passed && !rules->unprovided_symbols(*passed).empty()) return std::nullopt;
  return rules->unprovided_symbol(symbols.front(), catalogue_);
}

std::optional<Diagnosis> ArtifactRules::fault_of_kernel(const Diagnosis& reported,
                                                        const Candidate& candidate,
                                                        const std::vector<Kernel>& kernels) {
  if (excesses_of(kernels, claimed_device(candidate)).empty()) return std::nullopt;
  const Amount target_limit = setup_.task(candidate.task).target.max_shared_bytes();
  for (const Excess& excess : excesses_of(kernels, believed_device(candidate))) {
    // The compiler enforces this limit, and a kernel that the run launched has been compiled.
    const bool is_compilers = excess.resource == Excess::Resource::kStaticSharedBytes;
    if (is_compilers && candidate.step > Step::kLoad && candidate.step_seconds.contains("load"))
      continue;
    Diagnosis proof = diagnosis_of(excess, catalogue_);
    if (!gives_way(reported, proof)) continue;
    if (proof.situation == proof::kSharedMemory && target_limit &&
        *target_limit <= excess.limit.value)
      proof.situation = "target-limit-not-enforced";
    if (!survey_.also_fails_within_limits(reported)) return proof;
    // The kernel could not have run, but something else may have stopped it first.
    if (!reported.known()) break;
    proof.confidence = Confidence::kLikely;
    return proof;
  }
  return std::nullopt;
}

void ArtifactRules::rule_out_shared_memory(Diagnosis& crash, const Candidate& candidate,
                                           const std::vector<Kernel>& kernels) {
  const std::optional<Limit> limit = claimed_device(candidate).shared_bytes;
  const auto fits = [&](const Kernel& kernel) {
    return kernel.shared_bytes() && kernel.shared_bytes() <= limit->value;
  };
  if (!limit || kernels.empty() || !std::all_of(kernels.begin(), kernels.end(), fits)) return;
  crash.evidence.push_back(
      {"source", fmt::format("its {} bytes of shared memory are within the limit of {} ({})",
                             with_commas(*largest_need(kernels, Excess::Resource::kSharedBytes)),
                             with_commas(limit->value), limit->source)});
  crash.situation = "within-shared-memory";
  advise(crash, context_of(setup_.task(candidate.task), candidate.step));
}

Diagnosis ArtifactRules::refine(Diagnosis reported, const Candidate& candidate) {
  const bool on_device = candidate.step == Step::kLoad || candidate.step == Step::kRun ||
                         candidate.step == Step::kTime;
  const bool compiler_crashed = reported.cause->has(Trait::kCompilerCrash);
  if (!on_device && !(compiler_crashed && candidate.step == Step::kBuild)) return reported;
  const Task& task = setup_.task(candidate.task);
  // A runner whose steps we see has loaded the module by the time that it runs it.
  const bool has_loaded = candidate.step != Step::kLoad && candidate.step_seconds.contains("load");
  const bool may_hide_module = on_device && (is_vague(reported) || reported.cause->symptom);
  const std::optional<Artifact> artifact =
      may_hide_module ? built_artifact_of(bundle_, candidate) : std::nullopt;
  const auto replace_with = [&](Diagnosis proof) {
    RunContext context = context_of(task, candidate.step);
    proof.context = reported.context;
    if (artifact) context.tuner = builder_of(task, *artifact);
    advise(proof, std::move(context));
    return in_place_of(reported, std::move(proof));
  };
  std::optional<Diagnosis> proof =
      artifact && !has_loaded ? fault_of_module(*artifact, candidate) : std::nullopt;
  if (proof && gives_way(reported, *proof)) return replace_with(std::move(*proof));
  const std::vector<Kernel> kernels = kernels_of(bundle_, task, candidate);
  proof = fault_of_kernel(reported, candidate, kernels);
  if (!proof && artifact && (reported.cause->symptom || candidate.step == Step::kLoad))
    proof = fault_of_symbols(*artifact, candidate);
  if (proof && gives_way(reported, *proof)) return replace_with(std::move(*proof));
  if (compiler_crashed) rule_out_shared_memory(reported, candidate, kernels);
  return reported;
}

std::optional<Diagnosis> ArtifactRules::check_target(const Candidate& candidate) {
  const Task& task = setup_.task(candidate.task);
  const std::vector<std::string> unaffected = listed_by_tuners("targets", "limits_ignored_by");
  if (std::count(unaffected.begin(), unaffected.end(), task.tuner) > 0) return std::nullopt;
  if (!overstated_target(task.target, claimed_device(candidate), catalogue_)) return std::nullopt;
  std::optional<Diagnosis> fault =
      overstated_target(task.target, believed_device(candidate), catalogue_);
  if (fault) advise(*fault, context_of(task));
  return fault;
}

}  // namespace tvtriage
