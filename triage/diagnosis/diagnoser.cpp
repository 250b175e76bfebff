#include "triage/diagnosis/diagnoser.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/hashing.h"
#include "base/text.h"
#include "triage/diagnosis/findings.h"
#include "triage/diagnosis/saved_replays.h"
#include "triage/inspection/given_device.h"
#include "triage/inspection/linkage.h"

namespace tvtriage {
namespace {

using Resource = Excess::Resource;

constexpr int kLoaderExit = 127;
constexpr std::string_view kCompilerCrash = "device-compiler-crash";

bool is_vague(const Diagnosis& said) {
  return !said.known() || said.generic || said.confidence == Confidence::kPossible;
}

// A message that names another cause stands: that fault came first.
bool yields(const Diagnosis& said, const Diagnosis& proof) {
  if (is_vague(said) || proof.cause->can_explain(said.cause->id)) return true;
  const bool lacks_figures = proof.facts.contains("requested") && !said.facts.contains("requested");
  return said.cause == proof.cause && lacks_figures &&
         (!said.facts.contains("resource") || said.variant == proof.variant);
}

bool is_within(const Json& target, const Limit& limit) {
  const double claimed = number_member(target, "max_shared_memory_per_block", 0);
  return claimed > 0 && claimed <= static_cast<double>(limit.value);
}

Diagnosis in_place_of(const Diagnosis& said, Diagnosis proof) {
  proof.symptom = said.cause->symptom ? said.cause : said.symptom;
  if (!said.evidence.empty()) proof.evidence.push_back(said.evidence.front());
  if (!said.known()) proof.confidence = std::max(proof.confidence, Confidence::kLikely);
  return proof;
}

}  // namespace

std::optional<Diagnosis> diagnose_recorded(const Bundle& bundle, const Candidate& candidate,
                                           const Catalogue& catalogue) {
  if (candidate.outcome != Outcome::kFailed) return std::nullopt;
  return diagnose(failure_of(bundle, candidate.step, candidate.worker, candidate.files), catalogue);
}

Diagnoser::Diagnoser(const Bundle& bundle, const Catalogue& catalogue,
                     const std::optional<Device>& given, CandidateRanges ranges)
    : bundle_(bundle),
      catalogue_(catalogue),
      ranges_(std::move(ranges)),
      passes_(bundle),
      message_diagnoser_(catalogue) {
  for (const Run& run : bundle.runs()) {
    host_machines_[run.id] = text_member(member(run.environment, "host"), "machine");
    given_[run.id] = given ? given : remembered_device(run.environment);
  }
}

const Task& Diagnoser::task_of(std::int64_t id) {
  if (!tasks_.contains(id)) tasks_[id] = bundle_.task(id);
  return tasks_[id];
}

Diagnoser::Message Diagnoser::message_of(const CandidateSummary& failure) {
  constexpr std::size_t kMaxRemembered = 4096;
  Files files = bundle_.message_files(failure.number);
  if (files.empty() && failure.like != 0) files = bundle_.message_files(failure.like);
  const ProcessEnd& worker = failure.worker;
  std::uint64_t key =
      combined_hash(0, failure.step, worker.exit_code, worker.signal, worker.timeout_seconds);
  for (const auto& [name, file] : files) {
    if (!name.starts_with(file_name::kAttemptFolder)) key = combined_hash(key, name, file.sha256);
  }
  if (const auto found = messages_.find(key); found != messages_.end()) return found->second;
  if (messages_.size() >= kMaxRemembered) messages_.clear();
  const Failure texts = failure_of(bundle_, failure.step, worker, files);
  std::string ending;
  message_diagnoser_.match(text_of(texts, ending));
  return messages_[key] = {message_diagnoser_.kind(), message_diagnoser_.match_hash()};
}

void Diagnoser::survey(const std::function<void(const CandidateSummary&, std::uint64_t)>& visit) {
  surveyed_ = true;
  std::map<std::pair<std::int64_t, const Json*>, Device> devices;
  for_each_summary(bundle_, ranges_, [&](const CandidateSummary& peer) {
    std::uint64_t group_key = 0;
    if (peer.outcome == Outcome::kPassed) passes_.add(peer);
    if (peer.outcome == Outcome::kFailed) {
      const Message message = message_of(peer);
      const auto [device, is_new] = devices.try_emplace({peer.task, peer.device});
      if (is_new) device->second = claimed_device(peer.task, *peer.device);
      const std::vector<Excess> excesses = excesses_of(peer.kernels, device->second);
      if (excesses.empty()) kinds_within_limits_.emplace(message.kind.cause, message.kind.variant);
      group_key =
          combined_hash(message.match_hash, peer.task, peer.device, peer.step, peer.has_load_step,
                        peer.worker.known(), peer.worker.exit_code, peer.linkage);
      if (peer.like != 0) group_key = combined_hash(group_key, peer.like);
      for (const Excess& excess : excesses) group_key = combined_hash(group_key, excess.resource);
    }
    if (visit) visit(peer, group_key);
  });
}

PassingBaseline& Diagnoser::passes() {
  if (!surveyed_) survey();
  return passes_;
}

Device Diagnoser::claimed_device(const Candidate& candidate) {
  return claimed_device(candidate.task, candidate.device);
}

Device Diagnoser::claimed_device(std::int64_t task, const Json& record) {
  const std::string kind = text_member(task_of(task).target, "kind");
  const std::optional<Device>& given = given_[task_of(task).run];
  if (given && !given->runs(kind)) {
    notes_.insert(
        fmt::format("The figures for {} do not apply to the {} target, and were not used.",
                    given->name, clip(kind, 40)));
  }
  return device_of(record, kind, given ? &*given : nullptr);
}

Device Diagnoser::believed_device(const Candidate& candidate) {
  Device device = claimed_device(candidate);
  const auto check = [&](std::optional<Limit>& limit, Resource resource, std::string_view unit) {
    const Amount passed = limit ? passes().largest(resource, candidate) : std::nullopt;
    if (!passed || *passed <= limit->value) return;
    notes_.insert(
        fmt::format("A candidate passed with {} {}, so the limit of {} ({}) was not used.",
                    with_commas(*passed), unit, with_commas(limit->value), limit->source));
    limit.reset();
  };
  check(device.shared_bytes, Resource::kSharedBytes, "bytes of shared memory");
  check(device.static_shared_bytes, Resource::kStaticSharedBytes, "bytes of static shared memory");
  check(device.threads, Resource::kThreads, "threads in a block");
  check(device.grid_y_and_z, Resource::kGridY, "blocks on blockIdx.y");
  check(device.grid_y_and_z, Resource::kGridZ, "blocks on blockIdx.z");
  return device;
}

// A loopback address proves nothing: adb and ssh forward ports.
Device Diagnoser::loader_of(const Candidate& candidate) {
  if (const std::optional<Artifact>& passed = passes().artifact(candidate)) {
    if (passed->machines().size() != 1) return {};
    const ObjectFile& object = passed->objects.front();
    return {.name = "as a candidate that passed on it shows",
            .machine = object.machine,
            .object_format = object.format};
  }
  if (!candidate.device.contains("host")) {
    Device device = claimed_device(candidate);
    if (device.name.empty()) device.name = "as its server's program shows";
    return device;
  }
  const std::optional<int> number = machine_number(host_machines_[task_of(candidate).run]);
  return {.name = "the machine that ran the tuner", .machine = number ? machine_name(*number) : ""};
}

std::optional<Diagnosis> Diagnoser::fault_of_module(const Artifact& artifact,
                                                    const Candidate& candidate) {
  if (std::optional<Diagnosis> fault = wrong_machine(artifact, loader_of(candidate), catalogue_))
    return fault;
  const std::optional<Artifact>& passed = passes().artifact(candidate);
  return passed && lacks_entry(*passed) ? std::nullopt : missing_entry(artifact, catalogue_);
}

std::optional<Diagnosis> Diagnoser::fault_of_symbols(const Artifact& artifact,
                                                     const Candidate& candidate) {
  if (candidate.worker.known() && candidate.worker.exit_code != kLoaderExit) return std::nullopt;
  const std::vector<std::string> symbols = unprovided_symbols(artifact);
  if (symbols.empty()) return std::nullopt;
  const std::optional<Artifact>& passed = passes().artifact(candidate);
  // Then the device has some library that we cannot see.
  if (passed && !unprovided_symbols(*passed).empty()) return std::nullopt;
  return unprovided_symbol(symbols.front(), catalogue_);
}

bool Diagnoser::also_fails_within_limits(const Kind& kind) {
  if (!surveyed_) survey();
  return kinds_within_limits_.contains({kind.cause, kind.variant});
}

std::optional<Diagnosis> Diagnoser::fault_of_kernel(const Diagnosis& said,
                                                    const Candidate& candidate,
                                                    const std::vector<Kernel>& kernels) {
  if (excesses_of(kernels, claimed_device(candidate)).empty()) return std::nullopt;
  for (const Excess& excess : excesses_of(kernels, believed_device(candidate))) {
    Diagnosis proof = diagnosis_of(excess, catalogue_);
    if (!yields(said, proof)) continue;
    if (proof.facts.contains("resource") && is_within(task_of(candidate).target, excess.limit)) {
      proof.advice = fmt::format(
          "A kernel wants {} bytes of shared memory and the limit is {}. The target allows no "
          "more, so nothing checks the kernels against it: add the VerifyGPUCode postprocessor to "
          "the search, or "
          "cache smaller tiles.",
          with_commas(excess.requested), with_commas(excess.limit.value));
    }
    if (!also_fails_within_limits(said)) return proof;
    // The kernel could not have run, but something else may have stopped it first.
    if (!said.known()) break;
    proof.confidence = Confidence::kLikely;
    return proof;
  }
  return std::nullopt;
}

void Diagnoser::note_fit(Diagnosis& crash, const Candidate& candidate,
                         const std::vector<Kernel>& kernels) {
  const std::optional<Limit> limit = claimed_device(candidate).shared_bytes;
  const auto fits = [&](const Kernel& kernel) {
    return kernel.shared_bytes() && kernel.shared_bytes() <= limit->value;
  };
  if (!limit || kernels.empty() || !std::all_of(kernels.begin(), kernels.end(), fits)) return;
  crash.evidence.push_back(
      {"source", fmt::format("its {} bytes of shared memory are within the limit of {} ({})",
                             with_commas(*largest_need(kernels, Resource::kSharedBytes)),
                             with_commas(limit->value), limit->source)});
  crash.advice =
      "Shared memory is not the cause. Unroll less, update the driver or toolkit, and read the "
      "device's own log.";
}

Diagnosis Diagnoser::refine_from_artifact(Diagnosis said, const Candidate& candidate) {
  const bool on_device = candidate.step == Step::kLoad || candidate.step == Step::kRun ||
                         candidate.step == Step::kTime;
  const bool in_compiler = candidate.step == Step::kBuild && said.cause->id == kCompilerCrash;
  if (!on_device && !in_compiler) return said;
  // A runner whose steps we see has loaded the module by the time that it runs it.
  const bool has_loaded = candidate.step != Step::kLoad && candidate.step_seconds.contains("load");
  const bool may_hide_module = on_device && (is_vague(said) || said.cause->symptom);
  const std::optional<Artifact> artifact =
      may_hide_module ? built_artifact_of(bundle_, candidate) : std::nullopt;
  std::optional<Diagnosis> proof =
      artifact && !has_loaded ? fault_of_module(*artifact, candidate) : std::nullopt;
  if (proof && yields(said, *proof)) return in_place_of(said, std::move(*proof));
  const std::vector<Kernel> kernels = kernels_of(bundle_, candidate);
  proof = fault_of_kernel(said, candidate, kernels);
  if (!proof && artifact && (said.cause->symptom || candidate.step == Step::kLoad))
    proof = fault_of_symbols(*artifact, candidate);
  if (proof && yields(said, *proof)) return in_place_of(said, std::move(*proof));
  if (said.cause->id == kCompilerCrash) note_fit(said, candidate, kernels);
  return said;
}

Diagnosis Diagnoser::diagnose(const Attempt& attempt, const Candidate& candidate) {
  Diagnosis said = tvtriage::diagnose(*attempt.failure, catalogue_);
  // The stored artifact says nothing of another, and a driver gives its own figures.
  if (!attempt.rebuilt_from.empty() || !attempt.driver.empty()) return said;
  Candidate replayed = candidate;
  replayed.step = attempt.failure->step;
  replayed.worker = attempt.failure->ending;
  replayed.device = attempt.device;
  replayed.device["key"] = "replay on " + attempt.where;  // the run's passes were elsewhere
  replayed.step_seconds.clear();
  for (const StepResult& each : attempt.steps)
    replayed.step_seconds[std::string(name_of(each.step))] = each.seconds;
  return refine_from_artifact(std::move(said), replayed);
}

// What a failed replay adds to what the run `said`, if anything.
std::optional<Diagnosis> Diagnoser::shown_by(const Attempt& attempt, const Candidate& candidate,
                                             const std::optional<Diagnosis>& said) {
  Diagnosis seen = about("replay on " + clip(attempt.where, 60), diagnose(attempt, candidate));
  if (!said) {
    const std::string& cause = seen.cause->id;
    const bool is_kernels_own = cause == "wrong-result" || cause == "illegal-memory-access";
    return is_kernels_own ? std::optional(seen) : std::nullopt;
  }
  if (is_vague(seen) || seen.cause == said->cause) return std::nullopt;
  const bool explains =
      attempt.verdict == Verdict::kReproduced && seen.cause->can_explain(said->cause->id);
  const bool names_it = !said->known() && !seen.cause->symptom && seen.scope != Scope::kSetup &&
                        attempt.failure->step == candidate.step;
  if (!explains && !names_it) return std::nullopt;
  // One device's limit says little of another's.
  const std::string device = text_member(attempt.device, "device_name");
  const bool is_same_device =
      attempt.where == text_member(candidate.device, "address") ||
      (!device.empty() && device == text_member(candidate.device, "device_name"));
  const bool is_doubtful = !is_same_device && (!explains || seen.facts.contains("limit"));
  seen.confidence =
      std::max(seen.confidence, is_doubtful ? Confidence::kPossible : Confidence::kLikely);
  return in_place_of(*said, std::move(seen));
}

std::optional<Diagnosis> Diagnoser::diagnose(const Candidate& candidate) {
  if (candidate.like && candidate.files.empty() && candidate.outcome == Outcome::kFailed) {
    Candidate example = bundle_.candidate(*candidate.like);
    example.like.reset();
    if (std::optional<Diagnosis> shared = diagnose(example)) {
      shared->example = example.number;
      return shared;
    }
  }
  std::optional<Diagnosis> said = diagnose_as_run(candidate);
  if (said && said->known() && !said->cause->symptom) return said;
  for (const std::vector<Attempt>& attempts : saved_replays(bundle_, candidate)) {
    for (const Attempt& attempt : attempts) {
      if (!attempt.failure) continue;
      if (std::optional<Diagnosis> shown = shown_by(attempt, candidate, said)) return shown;
    }
  }
  return said;
}

std::optional<Diagnosis> Diagnoser::diagnose_as_run(const Candidate& candidate) {
  std::optional<Diagnosis> said = diagnose_recorded(bundle_, candidate, catalogue_);
  return said ? std::optional(refine_from_artifact(std::move(*said), candidate)) : std::nullopt;
}

std::optional<Diagnosis> Diagnoser::check_target(const Candidate& candidate) {
  const Json& target = task_of(candidate).target;
  if (!overstated_target(target, claimed_device(candidate), catalogue_)) return std::nullopt;
  return overstated_target(target, believed_device(candidate), catalogue_);
}

}  // namespace tvtriage
