#include "replay/replay.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "replay/local_tvm.h"
#include "replay/measurement.h"
#include "triage/examiner.h"
#include "triage/fingerprint.h"

namespace tvtriage {
namespace {

constexpr double kDefaultLimit = 30;
constexpr double kLeastSetUpLimit = 20;
constexpr double kCostModelLimit = 120;
constexpr std::int32_t kCpu = 1;

double bounded(double seconds) { return std::clamp(seconds, 0.001, 86'400.0); }

class Replay {
 public:
  Replay(const Bundle& bundle, const Candidate& candidate, const ReplayOptions& options,
         Attempt& attempt, const StepLog::Listener& on_step)
      : bundle_(bundle),
        candidate_(candidate),
        task_(bundle.task(candidate.task)),
        options_(options),
        attempt_(attempt),
        log_(attempt, on_step) {}

  bool device_missing() const { return device_missing_; }

  void run() {
    if (!has_code(candidate_)) {
      throw NotRun(
          "the bundle has neither its artifact nor its IR; export it by number to keep them");
    }
    if (candidate_.step == Step::kCostModel) return repeat_stage(Step::kCostModel, kCostModelLimit);
    if (artifact_of(candidate_)) return run_artifact();
    repeat_stage(Step::kBuild, number_member(setting("builder"), "timeout_sec", kDefaultLimit));
  }

 private:
  const Json& setting(std::string_view name) const { return member(task_.settings, name); }

  StepLimits limits() const {
    if (options_.timeout) return {*options_.timeout, *options_.timeout};
    const double session =
        number_member(member(setting("runner"), "rpc_config"), "session_timeout_sec", 0);
    const double run = bounded(
        number_member(setting("runner"), "timeout_sec", session > 0 ? session : kDefaultLimit));
    return {std::max(run, kLeastSetUpLimit), run};
  }

  std::vector<std::string> python_choices() const {
    if (!options_.python.empty()) return {options_.python};
    std::vector<std::string> choices = {"python3", "python"};
    if (const std::string recorded = text_member(task_.settings, "python"); !recorded.empty()) {
      choices.insert(options_.own_capture ? choices.begin() : choices.end(), recorded);
    }
    return choices;
  }

  // A variable that is set wins, so that the user can try a fix.
  std::map<std::string, std::string> unset_variables() const {
    std::map<std::string, std::string> unset;
    for (const auto& variable : setting("variables").items()) {
      if (std::getenv(variable.key().c_str()) == nullptr)
        unset[variable.key()] = plain_text(variable.value());
    }
    return unset;
  }

  void start_local_tvm(std::string_view mode) {
    const std::string python = find_python(python_choices());
    const std::map<std::string, std::string> variables = unset_variables();
    local_.emplace(python, mode, bundle_, task_, candidate_,
                   options_.own_capture ? variables : decltype(variables)());
    attempt_.where = fmt::format("this machine, with TVM {} ({})", local_->version(), python);
    attempt_.notes = local_->notes();
    for (const auto& [name, value] : variables) {
      attempt_.notes.push_back(fmt::format("{} is not set here; the run's value {}: {}", name,
                                           options_.own_capture ? "is used" : "was", value));
    }
    const std::string recorded = text_member(task_.settings, "tvm_version");
    if (recorded != local_->version())
      attempt_.notes.push_back(fmt::format("The run used TVM {}.", recorded));
  }

  void repeat_stage(Step stage, double limit) {
    start_local_tvm(name_of(stage));
    attempt_.notes.push_back(fmt::format("Only the {} step was repeated, from the stored IR{}.",
                                         name_of(stage),
                                         options_.server ? "; it needs no server" : ""));
    record_failure_of([&] {
      log_.run(stage, options_.timeout.value_or(bounded(limit)), [&](const Deadline& deadline) {
        const Json outcome = parse_json(local_->channel().receive_line(deadline));
        if (outcome.contains("error")) throw rpc::RemoteError("{}", text_member(outcome, "error"));
      });
    });
  }

  void connect(const Deadline& deadline) {
    if (local_) {
      client_.emplace(local_->channel(), deadline);
      return;
    }
    remote_.emplace(Channel::connect(*options_.server, deadline));
    // Only the server can end a hung kernel. Its limit runs out after ours, so ours names the step.
    const StepLimits limit = limits();
    rpc::shake_hands(*remote_, options_.key,
                     static_cast<int>(std::ceil(limit.set_up + 2 * limit.run)), deadline);
    client_.emplace(*remote_, deadline);
  }

  void run_artifact() {
    Measurement measurement(bundle_, task_, candidate_);
    if (options_.server) {
      attempt_.where = options_.server->text();
    } else {
      start_local_tvm("serve");
    }
    note_differences();
    log_.run(Step::kConnect, limits().set_up, [&](const Deadline& deadline) {
      try {
        connect(deadline);
        const rpc::Device device = measurement.device();
        device_missing_ = device.type != kCpu && !client_->has_device(device, deadline);
        if (device.type != kCpu && !device_missing_)
          attempt_.device = client_->describe(device, deadline);
      } catch (const TimedOut& error) {
        throw NotRun(
            "cannot connect to {}: {} (a server takes one client at a time, and TVM's Python "
            "server needs a restart after a kernel has crashed it)",
            attempt_.where, error.what());
      } catch (const Error& error) {
        throw NotRun("cannot connect to {}: {}", attempt_.where, error.what());
      }
    });
    record_failure_of([&] { attempt_.run_seconds = measurement.take(*client_, limits(), log_); });
  }

  void note_differences() {
    const std::string address = text_member(candidate_.device, "address");
    if (local_ && !address.empty()) {
      attempt_.notes.push_back(
          fmt::format("The run measured it on {}; --rpc replays on a device.", address));
    }
    std::vector<std::string> replaced;
    for (const Json& name : member(setting("runner"), "replaced"))
      replaced.push_back(plain_text(name));
    if (!replaced.empty()) {
      attempt_.notes.push_back(
          fmt::format("Replay does not use the run's own {}.", fmt::join(replaced, ", ")));
    }
  }

  void record_failure_of(const std::function<void()>& steps) {
    Failure failure;
    try {
      return steps();
    } catch (const rpc::RemoteError& error) {
      failure.error = error.what();
    } catch (const rpc::ProtocolError& error) {
      failure.error = error.what();
    } catch (const TimedOut& error) {
      failure.ending.timeout_seconds = error.limit();
    } catch (const PeerClosed& error) {
      if (local_) {
        failure.ending = local_->ending();
      } else {
        attempt_.notes.emplace_back(
            "If the server is TVM's Python one, restart it before the next replay.");
      }
      if (!failure.ending.known()) failure.error = error.what();
    }
    failure.step = attempt_.steps.back().step;
    if (local_) failure.output = local_->stop();
    attempt_.failure = std::move(failure);
  }

  const Bundle& bundle_;
  const Candidate& candidate_;
  Task task_;
  const ReplayOptions& options_;
  Attempt& attempt_;
  StepLog log_;
  std::optional<LocalTvm> local_;
  std::optional<Channel> remote_;
  std::optional<rpc::Client> client_;
  bool device_missing_ = false;
};

bool is_loopback(std::string_view address) {
  return address.starts_with("127.") || address.starts_with("localhost") ||
         address.starts_with("0.0.0.0");
}

bool stopped_short(const Failure& failure, const Candidate& candidate) {
  return candidate.outcome == Outcome::kPassed || failure.step < candidate.step;
}

// Whether a cause seen now could have been behind the recorded symptom, rather than being a fault
// of the place where it is replayed.
bool fits_the_record(const Attempt& attempt, const Candidate& candidate, bool replayed_here) {
  const Ending& now = attempt.failure->ending;
  const Ending& then = candidate.worker;
  const bool both_died =
      now.known() && then.known() && !now.timeout_seconds && !then.timeout_seconds;
  if (both_died && (now.signal != then.signal || now.exit_code != then.exit_code)) return false;
  if (attempt.diagnosis->scope != Scope::kSetup) return true;
  const std::string address = text_member(candidate.device, "address");
  const bool measured_elsewhere = !address.empty() && !is_loopback(address);
  return !stopped_short(*attempt.failure, candidate) && !(replayed_here && measured_elsewhere);
}

Verdict verdict_on(const Attempt& attempt, const Candidate& candidate, bool replayed_here) {
  if (!attempt.diagnosis) return Verdict::kPassed;
  if (!attempt.recorded || !reproduces(*attempt.diagnosis, *attempt.recorded)) {
    return Verdict::kDifferentFailure;
  }
  const bool same_cause = attempt.diagnosis->cause == attempt.recorded->cause;
  return same_cause || fits_the_record(attempt, candidate, replayed_here)
             ? Verdict::kReproduced
             : Verdict::kDifferentFailure;
}

// Why a failure that is not the recorded one says nothing of the candidate; empty if it does.
std::string unfit_place(const Attempt& attempt, const Candidate& candidate, bool device_missing) {
  if (device_missing) {
    return fmt::format("there is no {} device on {}; pass --rpc for a server that has one",
                       text_member(candidate.device, "type", "suitable"), attempt.where);
  }
  if (attempt.diagnosis->cause->id == "relocation-format" && attempt.failure->step == Step::kLoad &&
      stopped_short(*attempt.failure, candidate)) {
    return fmt::format(
        "it was built for {} and does not load on {}; pass --rpc for a server like the run's",
        text_member(attempt.diagnosis->facts, "machine", "another machine"), attempt.where);
  }
  return "";
}

// The verdict rests on messages, which both sides have. A cause proven of both only adds to it.
void look_behind_messages(Attempt& attempt, const Bundle& bundle, const Candidate& candidate,
                          const ReplayOptions& options, const Catalogue& catalogue) {
  Examiner examiner(bundle, catalogue, options.device);
  attempt.recorded = examiner.diagnose(candidate);
  if (!attempt.diagnosis) return;
  Candidate replayed = candidate;
  replayed.step = attempt.failure->step;
  replayed.worker = attempt.failure->ending;
  replayed.device = attempt.device;
  replayed.step_seconds.clear();
  for (const StepResult& each : attempt.steps)
    replayed.step_seconds[std::string(name_of(each.step))] = each.seconds;
  attempt.diagnosis = examiner.look_behind(*attempt.diagnosis, replayed);
  if (attempt.recorded && attempt.diagnosis->known() &&
      attempt.diagnosis->same_as(*attempt.recorded))
    attempt.verdict = Verdict::kReproduced;
}

}  // namespace

bool has_code(const Candidate& candidate) {
  return artifact_of(candidate) || candidate.files.contains(file_name::kIrJson);
}

bool reproduces(const Diagnosis& seen, const Diagnosis& recorded) {
  if (seen.cause != recorded.cause) return seen.cause->can_explain(recorded.cause->id);
  return seen.known() || same_message(seen.variant, recorded.variant);
}

Attempt replay(const Bundle& bundle, const Candidate& candidate, const ReplayOptions& options,
               const Catalogue& catalogue, const StepLog::Listener& on_step) {
  Attempt attempt{.candidate = candidate.number,
                  .recorded = diagnose_recorded(bundle, candidate, catalogue)};
  try {
    Replay replay(bundle, candidate, options, attempt, on_step);
    replay.run();
    if (attempt.failure) attempt.diagnosis = diagnose(*attempt.failure, catalogue);
    attempt.verdict = verdict_on(attempt, candidate, !options.server);
    const std::string why = attempt.verdict == Verdict::kDifferentFailure
                                ? unfit_place(attempt, candidate, replay.device_missing())
                                : "";
    if (!why.empty()) {
      attempt.diagnosis.reset();
      throw NotRun("{}", why);
    }
    look_behind_messages(attempt, bundle, candidate, options, catalogue);
  } catch (const NotRun& error) {
    attempt.verdict = Verdict::kNotRun;
    attempt.reason = error.what();
  }
  return attempt;
}

}  // namespace tvtriage
