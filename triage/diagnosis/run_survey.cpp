#include "triage/diagnosis/run_survey.h"

#include <algorithm>

#include "base/hashing.h"
#include "triage/diagnosis/saved_replays.h"
#include "triage/inspection/kernel_resources.h"

namespace tvtriage {
namespace {

// Reading this many candidates takes a few milliseconds.
constexpr std::int64_t kMostWitnesses = 1000;

std::set<std::int64_t> failed_in_replays(const Bundle& bundle,
                                         const std::set<std::int64_t>& replayed) {
  std::set<std::int64_t> numbers;
  for (const std::int64_t number : replayed) {
    for (const std::vector<Attempt>& attempts : saved_replays(bundle, bundle.candidate(number))) {
      for (const Attempt& attempt : attempts) {
        if (attempt.failure) numbers.insert(number);
      }
    }
  }
  return numbers;
}

}  // namespace

bool RunSurvey::used_up_session(const Task& task, double seconds) {
  // The server's clock starts during `connect`, a little before ours.
  constexpr double kShare = 0.9;
  const double limit = task.settings.run_limit();
  return limit > 0 && seconds >= kShare * limit;
}

RunSurvey::Message RunSurvey::message_of(const CandidateSummary& failure) {
  constexpr std::size_t kMaxRemembered = 4096;
  Files files = bundle_.message_files(failure.number);
  if (files.empty() && failure.like != 0) files = bundle_.message_files(failure.like);
  const Task& task = setup_.task(failure.task);
  const ProcessEnd& worker = failure.worker;
  std::uint64_t key = combined_hash(0, task.tuner, failure.step, worker.exit_code, worker.signal,
                                    worker.timeout_seconds, worker.stuck, worker.ended_run);
  for (const auto& [name, file] : files) {
    if (!name.starts_with(file_name::kAttemptFolder)) key = combined_hash(key, name, file.sha256);
  }
  if (const auto found = known_messages_.find(key); found != known_messages_.end())
    return found->second;
  if (known_messages_.size() >= kMaxRemembered) known_messages_.clear();
  const Failure texts = failure_of(bundle_, task, failure.step, worker, files);
  std::string ending;
  messages_.match(text_of(texts, ending));
  return known_messages_[key] = {messages_.kind(), messages_.match_hash()};
}

void RunSurvey::read(const CandidateRanges& ranges,
                     const std::function<void(const CandidateSummary&, std::uint64_t)>& visit) {
  std::map<std::pair<std::int64_t, const DeviceRecord*>, std::pair<Device, std::uint64_t>> devices;
  for_each_summary(bundle_, ranges, [&](const CandidateSummary& each) {
    if (each.outcome == Outcome::kPassed && baseline_.add(each)) witnesses_.insert(each.number);
    if (each.outcome != Outcome::kFailed) return visit(each, 0);
    const auto [known, is_new] = devices.try_emplace({each.task, each.device});
    auto& [device, device_hash] = known->second;
    if (is_new) {
      device = setup_.claimed_device(each.task, *each.device);
      device_hash = combined_hash(0, dump_json(each.device->json()));
    }
    const Message message = message_of(each);
    const std::vector<Excess> excesses = excesses_of(each.kernels, device);
    if (excesses.empty() && each.thinning < Thinning::kOutcomeOnly &&
        kinds_within_limits_.emplace(message.kind.cause, message.kind.variant).second)
      witnesses_.insert(each.number);
    std::uint64_t key =
        combined_hash(message.match_hash, each.task, device_hash, each.step, each.has_load_step,
                      each.worker.known(), each.worker.exit_code, each.linkage, each.like);
    if (message.kind.cause->has(Trait::kLostSession))
      key = combined_hash(key, used_up_session(setup_.task(each.task), each.device_seconds));
    for (const Excess& excess : excesses) key = combined_hash(key, excess.resource);
    visit(each, key);
  });
}

const std::deque<RunSurvey::Entry>& RunSurvey::entries(const Visitor& visit) {
  if (is_current_) return entries_;
  if (!replayed_) replayed_ = bundle_.candidates_with(file_name::kAttemptFolder);
  const std::set<std::int64_t> failed_again = failed_in_replays(bundle_, *replayed_);
  const std::int64_t first = entries_.empty() ? 1 : entries_.back().number + 1;
  read({{first, bundle_.last_number()}}, [&](const CandidateSummary& each, std::uint64_t key) {
    Entry& entry =
        entries_.emplace_back(Entry{each.number, each.task, each.batch, each.outcome, each.step,
                                    each.outcome == Outcome::kFailed &&
                                        (each.worker.ended_run || each.step == Step::kCostModel)});
    const bool is_replayed = failed_again.contains(each.number);
    if (is_replayed) key = combined_hash(key, each.number);
    if (is_replayed || each.outcome == Outcome::kFailed)
      entry.group = group_of_key_.try_emplace(key, group_of_key_.size()).first->second;
    if (visit) visit(each, entry);
  });
  is_current_ = true;
  return entries_;
}

void RunSurvey::forget_from(std::int64_t number) {
  while (!entries_.empty() && entries_.back().number >= number) entries_.pop_back();
  is_current_ = false;
}

std::string RunSurvey::witness_key(const Run& run) const {
  const Json of_run = {TVTRIAGE_VERSION, bundle_.last_number(), run.files};
  return fmt::format("{:016x}",
                     combined_hash(messages_.catalogue().hash(), setup_.hash(), dump_json(of_run)));
}

void RunSurvey::read_for_limits() {
  if (is_current_ || has_read_witnesses_) return;
  const std::vector<Run> runs = bundle_.runs();
  if (runs.size() != 1 || runs[0].witnesses.key != witness_key(runs[0])) {
    entries();
    return;
  }
  CandidateRanges ranges;
  for (const std::int64_t number : runs[0].witnesses.numbers) ranges.emplace_back(number, number);
  read(ranges, [](const CandidateSummary&, std::uint64_t) {});
  has_read_witnesses_ = true;
}

PassingBaseline& RunSurvey::baseline() {
  read_for_limits();
  return baseline_;
}

bool RunSurvey::also_fails_within_limits(const Kind& kind) {
  read_for_limits();
  return kinds_within_limits_.contains({kind.cause, kind.variant});
}

std::optional<Witnesses> RunSurvey::witnesses() {
  if (std::ssize(entries()) <= kMostWitnesses || std::ssize(witnesses_) > kMostWitnesses)
    return std::nullopt;
  return Witnesses{witness_key(bundle_.runs().at(0)), {witnesses_.begin(), witnesses_.end()}};
}

}  // namespace tvtriage
