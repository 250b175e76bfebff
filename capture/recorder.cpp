#include "capture/recorder.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>

#include "base/process.h"
#include "base/text.h"
#include "bundle/blobs.h"
#include "capture/host.h"

namespace tvtriage {
namespace {

constexpr std::size_t kEventsPerTransaction = 2000;
constexpr std::size_t kMaxGaps = 20;
constexpr std::size_t kMaxRunErrors = 20;

// A fault in one event, as against one in writing the bundle.
class BadEvent : public Error {
 public:
  using Error::Error;
};

template <typename Read>
auto from_event(Read read) {
  try {
    return read();
  } catch (const std::exception& error) {
    throw BadEvent("{}", error.what());
  }
}

bool has_error(const Json& event) { return member(event, "files").contains(file_name::kError); }

// Python gives a death by signal as the signal's negative.
Ending worker_ending(const Json& event) {
  Ending ending;
  if (const Json& code = member(event, "return_code"); code.is_number_integer()) {
    const int value = std::clamp(code.get<int>(), -255, 255);
    ending = ending_of(value < 0 ? ExitStatus{.signal = -value} : ExitStatus{.code = value});
  }
  if (const Json& limit = member(event, "timeout_seconds"); limit.is_number()) {
    ending.timeout_seconds = limit.get<double>();
  }
  return ending;
}

// Ctrl-C reaches workers too, and TVM's worker then exits with 0.
bool looks_interrupted(const Ending& ending) {
  const auto is_sent = [&](int signal) { return ending.signal == signal_name(signal); };
  return ending.exit_code == 0 || is_sent(SIGINT) || is_sent(SIGTERM) || is_sent(SIGHUP) ||
         is_sent(SIGQUIT);
}

void copy_details(const Json& event, Candidate& candidate) {
  const auto given = from_event([&] { return event.get<Candidate>(); });
  if (event.contains("arguments")) candidate.arguments = given.arguments;
  if (event.contains("decisions")) candidate.decisions = given.decisions;
  if (event.contains("entry")) candidate.entry = given.entry;
  if (event.contains("launches")) candidate.launches = given.launches;
  if (event.contains("run_seconds")) candidate.run_seconds = given.run_seconds;
  if (given.device.is_object()) candidate.device.update(given.device);
  if (given.trial) candidate.trial = given.trial;
  if (given.step) candidate.step = given.step;
}

// What the pool saw. It stands only until the tuner's own result, if the run lasts that long.
void apply_job(const Json& event, Candidate& candidate) {
  candidate.worker = worker_ending(event);
  if (has_error(event)) {
    if (!looks_interrupted(candidate.worker)) candidate.outcome = Outcome::kFailed;
  } else if (candidate.step != Step::kBuild) {
    candidate.outcome = Outcome::kPassed;
  }
}

void apply_result(const Json& event, Candidate& candidate) {
  candidate.outcome = has_error(event) ? Outcome::kFailed : Outcome::kPassed;
  if (candidate.step == Step::kCostModel) {
    candidate.worker = worker_ending(event);
  } else if (!event.contains("step") && candidate.step.value_or(Step::kBuild) == Step::kBuild) {
    candidate.step = Step::kRun;  // a custom runner, whose steps are not seen
  }
}

}  // namespace

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

Recorder::Recorder(Bundle& bundle, const Spool& spool, Run run, std::optional<Sealer> sealer)
    : bundle_(bundle), spool_(spool), run_(std::move(run)), sealer_(std::move(sealer)) {
  bundle_.transaction([&] { write_changes(); });
}

void Recorder::drain() {
  const std::vector<fs::path> events = spool_.waiting_events();
  for (std::size_t next = 0; next < events.size();) {
    bundle_.transaction([&] {
      const std::size_t end = std::min(next + kEventsPerTransaction, events.size());
      for (; next < end; ++next) {
        try {
          apply(from_event([&] { return parse_json(read_file(events[next], kMaxFileSize)); }));
        } catch (const BadEvent& error) {
          add_gap(fmt::format("an event that could not be read ({})", error.what()));
        }
        fs::remove(events[next]);
      }
      write_changes();
    });
  }
}

void Recorder::add_gap(const std::string& text) {
  const bool is_new = std::find(run_.gaps.begin(), run_.gaps.end(), text) == run_.gaps.end();
  if (is_new && run_.gaps.size() < kMaxGaps) run_.gaps.push_back(text);
}

void Recorder::finish(const Ending& ending) {
  run_.ended = seconds_since_1970();
  run_.ending = ending;
  bundle_.transaction([&] { write_changes(); });
}

void Recorder::apply(const Json& event) {
  const std::string kind = text_member(event, "event");
  if (kind == "environment") return add_environment(event);
  // What fails after --fail-fast has interrupted the run is our own doing.
  if (run_.stopped_early && has_error(event)) return;
  if (kind == "error") return add_error(event);
  if (kind == "gap") return add_gap(clip(text_member(event, "text"), 400));
  if (kind == "task") return add_task(event);
  if (kind == "candidate") return add_candidate(event);
  if (kind == "batch") return add_batch(event);
  update_candidate(kind, event);
}

// Any process that imports TVM reports; the first that tunes has the last word.
void Recorder::add_environment(const Json& event) {
  const bool is_tuners = member(event, "tuning") == true;
  if (environment_is_tuners_ || (run_.environment.contains("tvm") && !is_tuners)) return;
  environment_is_tuners_ = is_tuners;
  from_event([&] { run_.environment.update(member(event, "environment")); });
  run_.environment["compilers"] = compiler_versions(member(event, "compilers"));
  run_.environment["drivers"] = driver_versions();
}

void Recorder::add_error(const Json& event) {
  const std::size_t count = names_under(run_.files, file_name::kErrorFolder).size();
  if (count >= kMaxRunErrors) return add_gap(fmt::format("errors after the first {}", count));
  std::string text = from_event(
      [&] { return spool_.take_file(member(member(event, "files"), file_name::kError)); });
  if (const Ending worker = worker_ending(event); worker.known()) {
    text += fmt::format("the worker {}\n", describe(worker));
  }
  run_.files[fmt::format("{}{:02}.txt", file_name::kErrorFolder, count + 1)] =
      bundle_.put_file(text);
}

void Recorder::add_task(const Json& event) {
  auto task = from_event([&] { return event.get<Task>(); });
  task.id = static_cast<std::int64_t>(tasks_.size()) + 1;
  task.run = run_.id;
  // Replay sets them again, so they go where the seal covers them.
  const Json& variables = member(run_.environment, "variables");
  if (!variables.empty() && task.settings.is_object()) task.settings["variables"] = variables;
  store_files(event, 0, task.files);
  bundle_.put(task);
  task_ids_[text_member(event, "task_key")] = task.id;
  tasks_.emplace(task.id, std::move(task));
}

void Recorder::add_candidate(const Json& event) {
  const auto task = task_ids_.find(text_member(event, "task_key"));
  if (task == task_ids_.end()) throw BadEvent("its task was not announced");
  Candidate candidate{.number = static_cast<std::int64_t>(candidates_.size()) + 1,
                      .task = task->second,
                      .proposed = number_member(event, "time", 0)};
  copy_details(event, candidate);
  store_files(event, candidate.task, candidate.files);
  if (!candidates_.emplace(text_member(event, "candidate"), Known{candidate.number}).second) {
    throw BadEvent("its candidate was announced twice");
  }
  changed_.emplace(candidate.number, std::move(candidate));
}

void Recorder::add_batch(const Json& event) {
  std::vector<std::int64_t>& batch = open_batches_.emplace_back();
  for (const Json& key : member(event, "candidates")) {
    const auto found = candidates_.find(plain_text(key));
    if (found != candidates_.end()) batch.push_back(found->second.number);
  }
}

std::vector<std::vector<std::int64_t>> Recorder::take_finished_batches() {
  std::vector<std::vector<std::int64_t>> finished;
  std::erase_if(open_batches_, [&](const std::vector<std::int64_t>& batch) {
    const bool is_done = std::all_of(batch.begin(), batch.end(), [&](std::int64_t number) {
      return finished_.contains(number);
    });
    if (is_done) finished.push_back(batch);
    return is_done;
  });
  return finished;
}

void Recorder::update_candidate(std::string_view kind, const Json& event) {
  if (kind != "step" && kind != "detail" && kind != "job" && kind != "result") {
    throw BadEvent("unknown kind '{}'", clip(kind, 40));
  }
  const auto found = candidates_.find(text_member(event, "candidate"));
  if (found == candidates_.end()) throw BadEvent("its candidate was not announced");
  Known& known = found->second;
  if (!changed_.contains(known.number)) changed_[known.number] = bundle_.candidate(known.number);
  Candidate& candidate = changed_[known.number];

  const double time = number_member(event, "time", 0);
  if (kind != "detail") {
    if (known.step_began && candidate.step) {
      candidate.step_seconds[std::string(name_of(*candidate.step))] =
          std::max(0.0, std::round((time - *known.step_began) * 1e6) / 1e6);
    }
    known.step_began = kind == "step" ? std::optional(time) : std::nullopt;
  }
  // The cost model sees failed candidates too. It is what ends the run, so its error leads.
  const auto error = candidate.files.find(file_name::kError);
  if (text_member(event, "step") == name_of(Step::kCostModel) && error != candidate.files.end()) {
    candidate.files.emplace(file_name::kEarlierError, error->second);
  }
  copy_details(event, candidate);
  store_files(event, candidate.task, candidate.files);
  if (kind == "job") apply_job(event, candidate);
  if (kind == "result") apply_result(event, candidate);
  if (candidate.outcome == Outcome::kPassed) candidate.files.erase(std::string(file_name::kError));
  if (candidate.step == Step::kCostModel && candidate.worker.known()) run_.ending_explained = true;
}

void Recorder::store_files(const Json& event, std::int64_t task, Files& files) {
  Files& first = first_files_[task];
  for (const auto& entry : member(event, "files").items()) {
    if (!is_safe_file_name(entry.key())) throw BadEvent("a file's name leaves its folder");
    const std::string bytes = from_event([&] { return spool_.take_file(entry.value()); });
    const auto similar = first.find(entry.key());
    const FileRef file =
        bundle_.put_file(bytes, similar == first.end() ? nullptr : &similar->second);
    files[entry.key()] = file;
    first.emplace(entry.key(), file);
  }
}

void Recorder::write_changes() {
  for (auto& [number, candidate] : changed_) {
    if (sealer_) candidate.seal = sealer_->seal(tasks_.at(candidate.task), candidate);
    bundle_.put(candidate);
    if (candidate.outcome != Outcome::kUnfinished) finished_.insert(number);
  }
  changed_.clear();
  bundle_.put(run_);
}

}  // namespace tvtriage
