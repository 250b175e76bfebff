#include "capture/recorder.h"

#include <algorithm>

#include "base/host.h"
#include "base/text.h"
#include "base/time_stamp.h"
#include "bundle/digest.h"
#include "bundle/log_lines.h"
#include "bundle/tuner.h"
#include "capture/candidate_events.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxGaps = 20;
constexpr int kMaxLosses = 5;
constexpr std::size_t kMaxRunErrors = 20;
constexpr std::size_t kMaxInFlight = 4096;
constexpr int kPiecesPerTransaction = 4;
constexpr std::size_t kMaxStalls = 20;
constexpr std::size_t kStandInBatch = 8;
constexpr std::string_view kUncaughtError = "uncaught.txt";  // until the command has ended
constexpr int kShellsSignalBase = 128;

}  // namespace

Recorder::Recorder(Bundle& bundle, const Spool& spool, Run run, std::optional<Sealer> sealer,
                   Analysis analysis)
    : bundle_(bundle),
      spool_(spool),
      files_(bundle, spool),
      events_(spool.events()),
      logs_(spool.logs()),
      run_(std::move(run)),
      sealer_(std::move(sealer)),
      analysis_(std::move(analysis)) {
  run_.spool.path = spool.path();
  run_.incomplete = true;
  run_.ended.reset();
  run_.witnesses = {};
  commit([] {});  // first, so that a bundle that cannot be written is not read in vain
  load_from_bundle();
}

void Recorder::load_from_bundle() {
  tasks_ = bundle_.tasks();
  for (const auto& [id, task] : tasks_) task_ids_[task.key] = id;
  environment_is_tuners_ = !tasks_.empty();
  matching_is_due_ = true;
  bundle_.for_each_candidate([&](const Candidate& candidate) {
    candidates_[candidate.key] = {candidate.number};
    first_of_task_.try_emplace(candidate.task, candidate.number);
    finished_.resize(candidate.number + 1);
    note_state(candidate);
  });
}

void Recorder::drain(bool writers_gone) {
  // Stop at the current size, so that a fast writer cannot keep this loop running.
  const std::uint64_t end = events_.size();
  for (std::string text; run_.spool.events < end;) {
    text = events_.read_lines(run_.spool.events, writers_gone);
    if (text.empty()) return;
    commit([&] {
      for (int piece = 1; !text.empty(); ++piece) {
        for (const std::string_view line : split_lines(text)) {
          try {
            if (!trim(line).empty()) apply(without_lost_files(parse_event(line)));
          } catch (const BadEvent& error) {
            add_gap(fmt::format("an event that could not be read ({})", error.what()));
          }
        }
        run_.spool.events += text.size();
        if (piece == kPiecesPerTransaction) break;
        text = events_.read_lines(run_.spool.events, writers_gone);
      }
    });
    events_.release(run_.spool.events);
    matching_is_due_ = true;
  }
}

void Recorder::drain_logs(bool writers_gone) {
  for (const std::uint64_t end = logs_.size(); run_.spool.logs < end;) {
    const std::string text = logs_.read_lines(run_.spool.logs, writers_gone);
    if (text.empty()) break;
    logs_await_matching_ = true;
    commit([&] {
      run_.files[fmt::format("{}{:012}.jsonl", file_name::kLogFolder, run_.spool.logs)] =
          bundle_.put_file(text);
      run_.spool.logs += text.size();
    });
    logs_.release(run_.spool.logs);
  }
  if ((matching_is_due_ || logs_await_matching_) && has_logs(run_)) match_logs();
}

void Recorder::match_logs() {
  try {
    if (analysis_.match_logs) analysis_.match_logs(bundle_);
  } catch (const std::exception& error) {
    add_gap(fmt::format("which candidates the device logs speak of ({})", error.what()));
  }
  matching_is_due_ = logs_await_matching_ = false;
  commit([] {});
}

void Recorder::add_gap(const std::string& text) {
  const bool is_new = std::find(run_.gaps.begin(), run_.gaps.end(), text) == run_.gaps.end();
  if (is_new && run_.gaps.size() < kMaxGaps) run_.gaps.push_back(text);
}

void Recorder::note_loss(const std::string& when) {
  const auto losses = std::count_if(run_.gaps.begin(), run_.gaps.end(), is_loss_of_events);
  const std::string gap = std::string(kLostEvents) + (losses < kMaxLosses ? when : "at more times");
  if (std::find(run_.gaps.begin(), run_.gaps.end(), gap) == run_.gaps.end())
    commit([&] { run_.gaps.push_back(gap); });
}

void Recorder::note_ending(const ProcessEnd& ending, bool interrupted) {
  commit([&] {
    run_.ending = ending;
    run_.interrupted = interrupted;
  });
}

void Recorder::finish() {
  drain(true);
  drain_logs(true);
  if (spool_.is_closed()) note_loss(fmt::format("at the end, {}", kSpoolWasClosed));
  if (!run_.ending.known()) spool_.read_ending(run_);
  const std::optional<int> code = run_.ending.exit_code;
  const bool left_some = std::find(finished_.begin(), finished_.end(), false) != finished_.end();
  run_.incomplete = !code || *code > kShellsSignalBase || (*code != 0 && left_some) ||
                    run_.stopped_early ||
                    std::any_of(run_.gaps.begin(), run_.gaps.end(), is_loss_of_events);
  if (run_.ending.known()) run_.ended = seconds_since_1970();
  run_.spool.path.clear();
  commit([&] {
    add_unfinished_output();
    settle_ending();
  });
  spool_.note_drained(run_.spool);
  if (!run_.trimming.any()) return;
  try {
    bundle_.compact();
  } catch (const Error&) {  // compacting needs room for a copy, and is optional
  }
}

void Recorder::settle_ending() {
  const auto uncaught = run_.files.extract(std::string(kUncaughtError));
  if (!run_.ended) return;
  const ProcessEnd ending = seen_through_shell(run_.ending);
  const bool is_explained =
      run_.ending_explained || !names_under(run_.files, file_name::kErrorFolder).empty();
  if (uncaught && run_.failed() && ending.exit_code && !is_explained)
    add_run_error(uncaught.mapped());
  if (is_crash(ending) && !run_.ending_explained) blame_for_crash(ending);
  // A command that ends well was only slow, but it may also have given up on a tracker.
  if (ending.exit_code == 0 && !run_.stopped_early && !run_.interrupted && !run_.stalls.empty() &&
      run_.stalls.back().kind != Stall::Kind::kTracker && !run_.stalls.back().ended)
    run_.stalls.back().ended = run_.ended;
  while (!activity_.steps.empty()) close_step(activity_.steps.begin()->first, *run_.ended);
}

void Recorder::blame_for_crash(const ProcessEnd& crash) {
  std::int64_t number = activity_.candidate_in_tuner();
  // A tuner that announces no steps is working on its only unfinished candidate.
  if (number == 0 && std::count(finished_.begin(), finished_.end(), false) == 1) {
    number = std::find(finished_.begin(), finished_.end(), false) - finished_.begin();
    if (candidate_to_change(number).step) return;
  }
  if (number == 0) return;
  Candidate& culprit = candidate_to_change(number);
  culprit.outcome = Outcome::kFailed;
  culprit.step = culprit.step.value_or(Step::kRun);
  culprit.worker = crash;
  culprit.worker.ended_run = run_.ending_explained = true;
}

void Recorder::close_step(std::int64_t number, double now) {
  activity_.steps.erase(number);
  Candidate& candidate = candidate_to_change(number);
  // Only a later step shows that a load has succeeded.
  const double loaded = candidate.session.loaded;
  const double began = std::exchange(candidates_.at(candidate.key).step_began, 0);
  // No event ends a build in the tuner's own process, so its length is not known.
  if (candidate.step != Step::kBuild) end_step(candidate, began, now);
  candidate.session.loaded = loaded;
}

void Recorder::add_stall(Stall stall, std::string_view stack) {
  commit([&] {
    if (run_.stalls.size() >= kMaxStalls) run_.stalls.pop_back();
    if (!stack.empty()) {
      stall.stack_file =
          fmt::format("{}{:02}.txt", file_name::kStallFolder, run_.stalls.size() + 1);
      run_.files[stall.stack_file] = bundle_.put_file(stack);
    }
    if (stall.kind == Stall::Kind::kPastLimit) {
      Candidate& stuck = candidate_to_change(stall.waiters.front().candidate);
      stuck.outcome = Outcome::kFailed;
      stuck.worker = {.timeout_seconds = activity_.steps.at(stuck.number).limit, .stuck = true};
      if (!stack.empty()) stuck.files[std::string(file_name::kStack)] = bundle_.put_file(stack);
    }
    run_.stalls.push_back(std::move(stall));
  });
}

void Recorder::end_stall() {
  if (run_.stalls.empty() || run_.stalls.back().ended) return;
  commit([&] { run_.stalls.back().ended = seconds_since_1970(); });
}

// The rest of such an event stands, and a failure stays one.
Event Recorder::without_lost_files(Event event) {
  std::erase_if(event.files, [&](EventFile& file) {
    if (!file.is_in_spool || fs::is_regular_file(spool_.attachment(file.content))) return false;
    add_gap(fmt::format("an event's {} (No such file in the spool)", clip(file.name, 60)));
    file = {file.name, "", false};
    return file.name != file_name::kError;
  });
  return event;
}

void Recorder::apply(const Event& event) {
  using enum Event::Kind;
  // Errors after --fail-fast has interrupted the run are caused by the interruption.
  if (run_.stopped_early && event.error() != nullptr) return;
  for (const std::string& key : event.unusable_keys)
    add_gap(
        fmt::format("the '{}' of an event, whose value is not of a kind that it can have", key));
  if (event.kind == kEnvironment) return add_environment(event);
  if (event.kind == kError) return add_error(event);
  if (event.kind == kGap) return add_gap(clip(event.text, 400));
  if (event.kind == kTask) return add_task(event);
  if (event.kind == kSettings) return add_settings(event);
  if (event.kind == kCandidate) return add_candidate(event);
  if (event.kind == kUpload) return add_upload(event);
  if (event.kind == kBatch) return add_batch(event);
  if (event.kind == kLoadError) return files_.note_load_error(event);
  if (event.kind == kWait) return add_wait(event);
  if (event.kind == kUncaught) {
    run_.files[std::string(kUncaughtError)] = bundle_.put_file(files_.content_of(*event.error()));
    return;
  }
  update_candidate(event);
}

// Every process that imports a tuner reports its environment. Keep that of the first process that
// tunes, or else the first reported.
void Recorder::add_environment(const Event& event) {
  // What a tracker has told the run comes alone, and at any time.
  if (event.environment.size() == 1 && event.environment.contains("tracker")) {
    run_.environment["tracker"] = event.environment["tracker"];
    return;
  }
  // A run may use a second tuner.
  for (const auto& entry : event.environment.items()) {
    if (environment_is_tuners_ && event.is_tuning)
      run_.environment.emplace(entry.key(), Json(entry.value()));
  }
  if (environment_is_tuners_ || (tuner_of(run_) != nullptr && !event.is_tuning)) return;
  environment_is_tuners_ = event.is_tuning;
  run_.environment.update(event.environment);
  run_.environment["compilers"] = compiler_versions(event.compilers);
  run_.environment["drivers"] = driver_versions();
}

void Recorder::add_error(const Event& event) {
  const std::size_t count = names_under(run_.files, file_name::kErrorFolder).size();
  if (count >= kMaxRunErrors) return add_gap(fmt::format("errors after the first {}", count));
  std::string text = files_.content_of(*event.error());
  if (event.worker.known()) text += fmt::format("the worker {}\n", describe(event.worker));
  add_run_error(bundle_.put_file(text));
}

void Recorder::add_run_error(const FileRef& text) {
  const std::size_t count = names_under(run_.files, file_name::kErrorFolder).size();
  run_.files[fmt::format("{}{:02}.txt", file_name::kErrorFolder, count + 1)] = text;
}

void Recorder::add_wait(const Event& event) {
  const auto found = candidates_.find(event.candidate);
  activity_.note_wait(event, found == candidates_.end() ? 0 : found->second.number);
}

void Recorder::add_task(const Event& event) {
  // Several processes may work on one task, and each then announces it.
  if (task_ids_.contains(event.task_key) && member(event.task.settings.json(), "shared") == true)
    return;
  Task task = event.task;
  task.id = static_cast<std::int64_t>(tasks_.size()) + 1;
  task.run = run_.id;
  task.key = event.task_key;
  task.announced = event.time;
  ++activity_.moves;
  // Replay restores these variables, so store them in the settings, which the seal covers.
  const Json& variables = member(run_.environment, "variables");
  if (!variables.empty()) task.settings.set_variables(variables);
  files_.store(event, task);
  if (sealer_) task.seal = sealer_->seal(task);
  bundle_.put(task);
  task_ids_[task.key] = task.id;
  tasks_.emplace(task.id, std::move(task));
}

void Recorder::add_settings(const Event& event) {
  Task& task = task_of(event);
  const Json before = task.settings.json();
  task.settings.update(event.task.settings);
  if (task.settings.json() == before) return;
  if (sealer_) task.seal = sealer_->seal(task);
  bundle_.put(task);
  // Seals cover the task's settings, so store its candidates again to reseal them.
  if (!first_of_task_.contains(task.id)) return;
  for (std::int64_t number = first_of_task_[task.id]; number < std::ssize(finished_); ++number) {
    if (changed_.contains(number)) continue;
    if (Candidate stored = bundle_.candidate(number); stored.task == task.id)
      changed_.emplace(number, std::move(stored));
  }
}

void Recorder::add_candidate(const Event& event) {
  Candidate candidate{.number = std::ssize(finished_),
                      .key = event.candidate,
                      .task = task_of(event).id,
                      .proposed = event.time};
  if (candidates_.contains(candidate.key)) throw BadEvent("its candidate was announced twice");
  Known known{candidate.number};
  apply_event(event, candidate, known.step_began);
  files_.store(event, candidate);
  candidates_.emplace(candidate.key, known);
  ++activity_.moves;
  finished_.push_back(false);
  first_of_task_.try_emplace(candidate.task, candidate.number);
  changed_.emplace(candidate.number, std::move(candidate));
}

void Recorder::add_upload(const Event& event) {
  for (const EventFile& file : event.files) {
    if (built_by_hash_.empty() || !file.name.starts_with(file_name::kArtifactFolder)) continue;
    const auto found = built_by_hash_.find(sha256(files_.content_of(file)));
    if (found == built_by_hash_.end()) continue;
    std::deque<std::int64_t>& numbers = found->second;
    std::erase_if(numbers, [&](std::int64_t number) { return finished_[number]; });
    if (numbers.empty()) continue;
    candidates_[event.candidate] = {.number = numbers.front(), .is_alias = true};
    if (numbers.size() > 1) numbers.pop_front();  // keep the last for a retry
    return update_candidate(
        {.kind = Event::Kind::kDetail, .candidate = event.candidate, .details = event.details});
  }
  add_candidate(event);
}

void Recorder::add_batch(const Event& event) {
  if (open_batches_.size() >= kMaxInFlight) open_batches_.clear();
  std::vector<std::int64_t>& batch = open_batches_.emplace_back();
  for (const std::string& key : event.batch) {
    const auto found = candidates_.find(key);
    if (found != candidates_.end()) batch.push_back(found->second.number);
  }
  for (const std::int64_t number : batch) candidate_to_change(number).batch = batch.front();
}

void Recorder::add_unfinished_output() {
  for (const fs::path& path : spool_.unfinished_output()) {
    const std::string name = path.filename();
    const auto found = candidates_.find(name.substr(0, name.find(' ')));
    const std::string file = name.substr(name.find(' ') + 1);
    if (found == candidates_.end() || !is_message_file(file)) continue;
    candidate_to_change(found->second.number)
        .files.emplace(file, bundle_.put_file(read_file_ends(path, kMiB)));
  }
}

std::vector<std::vector<std::int64_t>> Recorder::take_finished_batches() {
  std::vector<std::vector<std::int64_t>> finished;
  std::erase_if(open_batches_, [&](const std::vector<std::int64_t>& batch) {
    const bool is_done = std::all_of(batch.begin(), batch.end(),
                                     [&](std::int64_t number) { return finished_[number]; });
    if (is_done) finished.push_back(batch);
    return is_done;
  });
  if (unbatched_.size() == kStandInBatch) {
    finished.emplace_back(unbatched_.begin(), unbatched_.end());
    unbatched_.clear();
  }
  return finished;
}

void Recorder::update_candidate(const Event& event) {
  const auto found = candidates_.find(event.candidate);
  if (found == candidates_.end()) throw BadEvent("its candidate was not announced");
  Known& known = found->second;
  if (known.is_alias && event.kind == Event::Kind::kResult) {  // the tuner's own result counts
    activity_.steps.erase(known.number);
    return;
  }
  Candidate& candidate = candidate_to_change(known.number);

  if (event.kind == Event::Kind::kBlame) {
    candidate.worker.ended_run = run_.ending_explained = true;
    return;
  }
  // A process works on one candidate at a time.
  if (event.kind == Event::Kind::kStep && event.process != 0) {
    if (const std::int64_t other = activity_.other_candidate_in(event.process, known.number))
      close_step(other, event.time);
  }
  // The cost model also sees candidates that have already failed. Its error is the one that ends
  // the run, so it becomes error.txt and the earlier error is kept under another name.
  const auto error = candidate.files.find(file_name::kError);
  if (event.details.step == Step::kCostModel && error != candidate.files.end()) {
    candidate.files.emplace(file_name::kEarlierError, error->second);
  }
  const bool had_artifact = artifact_of(candidate).has_value();
  apply_event(event, candidate, known.step_began);
  activity_.note_candidate_event(event, candidate, tasks_.at(candidate.task));
  files_.store(event, candidate);
  if (!had_artifact && artifact_of(candidate)) {
    if (built_by_hash_.size() >= kMaxInFlight) built_by_hash_.clear();
    built_by_hash_[artifact_hash(candidate)].push_back(candidate.number);
  }
  if (candidate.outcome == Outcome::kPassed) {
    for (const std::string_view name : {file_name::kError, file_name::kStack})
      candidate.files.erase(std::string(name));
  }
  if (candidate.step == Step::kCostModel && candidate.worker.known()) run_.ending_explained = true;
}

Task& Recorder::task_of(const Event& event) {
  const auto id = task_ids_.find(event.task_key);
  if (id != task_ids_.end()) return tasks_.at(id->second);
  // One lost line must not cost all of a task's candidates.
  add_gap(fmt::format("the name and target of the task '{}', whose announcement is missing",
                      clip(event.task_key, 60)));
  add_task({.kind = Event::Kind::kTask, .time = event.time, .task_key = event.task_key});
  return tasks_.rbegin()->second;
}

Candidate& Recorder::candidate_to_change(std::int64_t number) {
  if (!changed_.contains(number)) changed_.emplace(number, bundle_.candidate(number));
  return changed_.at(number);
}

void Recorder::note_state(const Candidate& candidate) {
  const bool is_finished = candidate.outcome != Outcome::kUnfinished;
  if (is_finished && !finished_[candidate.number] && run_.trimming.max_size != 0)
    size_limit_.note_finished(candidate);
  if (is_finished && !finished_[candidate.number] && candidate.batch == 0) {
    unbatched_.push_back(candidate.number);
    if (unbatched_.size() > kStandInBatch) unbatched_.pop_front();
  }
  finished_[candidate.number] = is_finished;
}

void Recorder::commit(const std::function<void()>& change) {
  bundle_.transaction([&] {
    change();
    for (auto& [number, candidate] : changed_) {
      if (analysis_.measure_resources && candidate.outcome != Outcome::kUnfinished)
        candidate.kernel_resources =
            analysis_.measure_resources(bundle_, tasks_.at(candidate.task), candidate);
      if (sealer_) candidate.seal = sealer_->seal(tasks_.at(candidate.task), candidate);
      bundle_.put(candidate);
      note_state(candidate);
    }
    changed_.clear();
    bundle_.put(run_);
    if (!logs_await_matching_ && size_limit_.enforce(bundle_, run_)) {
      files_.forget_compression_bases();
      bundle_.put(run_);
    }
  });
  files_.remove_attachments();
}

}  // namespace tvtriage
