#include "replay/replay.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "replay/local_tvm.h"
#include "replay/measurement.h"
#include "triage/bundle_triage.h"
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

  void start_local_tvm(std::string_view mode) {
    const std::string python = find_python(python_choices());
    local_.emplace(python, mode, bundle_, task_, candidate_);
    attempt_.where = fmt::format("this machine, with TVM {} ({})", local_->version(), python);
    attempt_.notes = local_->notes();
    const std::string recorded = text_member(task_.settings, "tvm_version");
    if (recorded != local_->version())
      attempt_.notes.push_back(fmt::format("The run used TVM {}.", recorded));
  }

  void repeat_stage(Step stage, double limit) {
    if (!candidate_.files.contains(file_name::kIrJson)) {
      throw NotRun(
          "the bundle has neither its artifact nor its IR; export it by number to keep them");
    }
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
      } catch (const TimedOut& error) {
        throw NotRun("cannot connect to {}: {} (a server takes one client at a time)",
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
      if (local_) failure.ending = local_->ending();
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

Verdict verdict_on(const Attempt& attempt) {
  if (!attempt.diagnosis) return Verdict::kPassed;
  const bool same = attempt.recorded && reproduces(*attempt.diagnosis, *attempt.recorded);
  return same ? Verdict::kReproduced : Verdict::kDifferentFailure;
}

}  // namespace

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
    attempt.verdict = verdict_on(attempt);
    // Without the device, only a failure like the recorded one says anything of the candidate.
    if (replay.device_missing() && attempt.verdict == Verdict::kDifferentFailure) {
      attempt.diagnosis.reset();
      throw NotRun("there is no {} device on {}; pass --rpc for a server that has one",
                   text_member(candidate.device, "type", "suitable"), attempt.where);
    }
  } catch (const NotRun& error) {
    attempt.verdict = Verdict::kNotRun;
    attempt.reason = error.what();
  }
  return attempt;
}

}  // namespace tvtriage
