#include "replay/doctor.h"

#include "base/host.h"
#include "base/text.h"
#include "replay/python_backend.h"
#include "triage/inspection/proofs.h"
#include "triage/matching/fix_rules.h"

namespace tvtriage {
namespace {

constexpr double kLeastCompileSeconds = 120;

class Doctor {
 public:
  Doctor(const DoctorOptions& options, const Catalogue& catalogue,
         const std::function<void(const DoctorStep&)>& on_step)
      : options_(options),
        catalogue_(catalogue),
        on_step_(on_step),
        local_(options.python),
        remote_(options.servers.find(&tuner_)) {}

  DoctorReport run() {
    const bool is_ready = import_packages() && choose_target() && build() &&
                          (has_connected_ || connect()) && try_instructions();
    if (is_ready && measure()) tune();
    return std::move(report_);
  }

 private:
  using Action = std::function<std::string(const Deadline&)>;  // gives the step's detail

  void add(DoctorStep step) {
    if (step.diagnosis) step.diagnosis->scope = Scope::kSetup;
    on_step_(report_.emplace_back(std::move(step)));
  }

  RunContext context() const {
    RunContext context = context_of(case_.task);
    context.tuner = &tuner_;
    context.source = AdviceSource::kDoctor;
    context.runner = remote_ != nullptr ? "remote" : "local";
    if (const Json where = server(); member(where, "is_tracker") == true) {
      for (const std::string key : {"host", "port", "key"})
        context.values["tracker_" + key] = shell_quote(plain_text(where[key]));
    }
    return context;
  }

  Json server() const { return remote_ != nullptr ? remote_->server(case_) : Json(); }

  FixInputs fix_inputs() const {
    FixInputs inputs{case_.task, environment_, survey_};
    inputs.device.update(attempt_.device);
    return inputs;
  }

  void add_advice(Diagnosis& diagnosis, const std::string& step, Step like) {
    RunContext known = context();
    known.step = like;
    advise(diagnosis, std::move(known));
    add_fix(diagnosis, fix_inputs(), catalogue_);
    // Only for the machine: a server that has just died cannot be asked.
    if (diagnosis.fix_subject.awaits_survey && diagnosis.cause->has(Trait::kWrongMachine)) {
      session_.reset();
      if (!survey_device(Deadline(kLeastCompileSeconds)).empty()) return;
      add_fix(diagnosis, fix_inputs(), catalogue_);
    }
    // The advice for a symptom speaks of a bundle and its candidates.
    if (!diagnosis.known() || diagnosis.cause->symptom) {
      diagnosis.fix.reset();
      diagnosis.advice = catalogue_.general_advice("doctor-step", context(), {{"step", step}});
    }
  }

  // Gives the reason if it cannot be done.
  std::string survey_device(const Deadline& deadline) {
    if (!survey_.empty()) return "";
    try {
      // A child of its own, since one that has missed a deadline is of no more use.
      PythonChild child(options_.python, case_, Program());
      survey_ = DeviceRecord(child.ask("survey_device", deadline, {{"server", server()}}).facts);
      return "";
    } catch (const Error& error) {
      const std::vector<std::string_view> lines = split_lines(trim(error.what()));
      return lines.empty() ? "the device gave an error" : std::string(lines.back());
    }
  }

  // `like` is the step of a candidate that it stands for. `child` is stopped if the step fails.
  bool step(const std::string& name, Step like, ChildProcess* child, const Action& action) {
    const Deadline deadline(like == Step::kBuild ? std::max(options_.timeout, kLeastCompileSeconds)
                                                 : options_.timeout);
    DoctorStep step{name};
    try {
      if (auto failure = failure_in([&] { step.detail = action(deadline); }, child)) {
        failure->step = like;
        failure->context = context();
        step.error = failure->error + failure->output;
        step.diagnosis = diagnose(*failure, catalogue_);
      }
    } catch (const NotRun& obstacle) {
      step.error = obstacle.what();
      step.diagnosis =
          proven(catalogue_, obstacle.proof(), obstacle.facts(), {"error", step.error});
    }
    if (proof_) step.diagnosis = std::exchange(proof_, std::nullopt);
    if (awaits_lease_) step.name = "tracker";
    if (step.diagnosis) add_advice(*step.diagnosis, step.name, like);
    step.was_tried = !std::exchange(was_left_out_, false);
    step.proposal = std::exchange(proposal_, std::nullopt);
    step.seconds = deadline.elapsed();
    add(step);
    return step.ok();
  }

  // True if the tuner itself imports, since the later steps need fewer packages than tuning does.
  bool import_packages() {
    step("packages", Step::kBuild, nullptr, [&](const Deadline& deadline) {
      try {
        compiler_.emplace(options_.python, case_, case_.program);
        const PythonReply tuner = compiler_->ask("import_tuner", deadline);
        version_ = tuner.version;
        environment_ = tuner.facts;
        environment_["host"] = describe_host();
        case_.task.settings = Settings(Json{{"variables", member(environment_, "variables")}});
        compiler_->ask("import_packages", deadline);
        return tuner.detail;
      } catch (const NotRun& obstacle) {
        const std::string package =
            text_member(member(tuner_.manifest, "doctor"), "package", tuner_.module);
        throw NotRun(obstacle).because(proof::kMissingPackage, {{"package", package}});
      } catch (const PeerClosed&) {
        version_.reset();
        throw StepFailed("{}\nthe worker {}", compiler_->process().output(),
                         describe(compiler_->process().ending()));
      } catch (const TimedOut&) {
        version_.reset();
        throw;
      }
    });
    return version_.has_value();
  }

  std::string propose_target(const Deadline& deadline) {
    if (const std::string reason = survey_device(deadline); !reason.empty())
      throw Error("cannot propose a target, so pass --target: {}", clip(reason, 300));
    const Json& target = member(survey_.json(), "proposed_target");
    if (!target.is_object()) throw Error("cannot propose a target for this device; pass --target");
    proposal_ = Fix{{{"target", target}}};
    if (const auto* rules = code_of<FixRules>(tuner_))
      proposal_->lines = rules->lines_for(proposal_->changes, fix_inputs(), context());
    if (proposal_->lines.empty()) proposal_.reset();  // This tuner's scripts name no target.
    return dump_json(target);
  }

  // True even if the tuner refuses only the way in which it is written.
  bool choose_target() {
    std::string text = options_.python.target;
    if (text.empty() && remote_ != nullptr && !connect()) return false;
    step("target", Step::kBuild, nullptr, [&](const Deadline& deadline) {
      if (text.empty()) text = propose_target(deadline);
      const PythonReply read = compiler_->ask("read_target", deadline, {{"text", text}});
      case_.task.target = read.target.value_or(Target());
      claims_instructions_ = member(read.facts, "claims_instructions") == true;
      compiler_->ask("check_target", deadline);
      return text;
    });
    return !case_.task.target.empty();
  }

  bool try_instructions() {
    return step(
        "instructions", Step::kBuild, nullptr, [&](const Deadline& deadline) -> std::string {
          if (!claims_instructions_) return "the target claims no special ones";
          std::string reason = survey_device(deadline);
          if (reason.empty()) reason = text_member(survey_.json(), "untested");
          was_left_out_ = !reason.empty();
          if (was_left_out_) return "not tried: " + reason;
          const std::string lacking = text_member(survey_.json(), "lacks");
          if (!lacking.empty())
            throw StepFailed("the device cannot run the target's instructions: {}", lacking);
          return "the device runs those that the target claims";
        });
  }

  void tune() {
    session_.reset();
    step("tuning", Step::kBuild, &compiler_->process(), [&](const Deadline& deadline) {
      const PythonReply tuned = compiler_->ask("tune_example", deadline, {{"server", server()}});
      was_left_out_ = tuned.detail.starts_with("not tried");
      return tuned.detail;
    });
  }

  bool build() {
    const Action generate = [&](const Deadline& deadline) {
      return compiler_->ask("begin_example", deadline, {{"loads_here", remote_ == nullptr}}).detail;
    };
    const Action link = [&](const Deadline& deadline) {
      const PythonReply linked = compiler_->ask("continue_example", deadline);
      if (!linked.program) throw NotRun("the adapter's `example` gave no program");
      case_.program = *linked.program;
      case_.program.version = *version_;
      compiler_->ask("expect_example", deadline);
      job_.tensors = compiler_->process().folder();
      return linked.detail;
    };
    return step("codegen", Step::kBuild, &compiler_->process(), generate) &&
           step("toolchain", Step::kBuild, &compiler_->process(), link);
  }

  void open_session() {
    session_ = (remote_ != nullptr ? *remote_ : local_).open(job_, attempt_, now_);
    session_->take(Step::kConnect, Deadline(options_.timeout));
    if (now_.runs_here) attempt_.where = "this machine";
  }

  // A replay's `connect` is two steps here: `tracker` ends when a server is named.
  bool connect() {
    awaits_lease_ = remote_ != nullptr && !remote_->tracker().empty();
    job_.on_lease = [this, stopwatch = Deadline(0)](const std::string& address) {
      if (std::exchange(awaits_lease_, false))
        add({"tracker", stopwatch.elapsed(), "it hands out " + address});
    };
    has_connected_ = step("handshake", Step::kConnect, nullptr, [&](const Deadline&) {
      open_session();
      return fmt::format("{}: {} {}", attempt_.where, tuner_.title, now_.runtime);
    });
    // A server takes one client at a time, and the survey of the device is another.
    if (remote_ != nullptr && (claims_instructions_ || case_.task.target.empty())) session_.reset();
    return has_connected_;
  }

  std::string load(const Deadline& deadline) {
    try {
      session_->take(Step::kLoad, deadline);
      return "";
    } catch (const StepFailed&) {
      // A back end asks for the server's machine only if the error has no text.
      const Device loader{.name = "as its server's program shows",
                          .machine = attempt_.device.machine()};
      if (!loader.machine.empty())
        proof_ = wrong_machine(read_artifact(case_.program.artifact), loader, catalogue_);
      throw;
    }
  }

  std::string find_device(const Deadline& deadline) {
    if (case_.program.device_type == kCpuDevice) return "the CPU";
    const std::optional<DeviceRecord> device = session_->find_device(deadline);
    if (!device) {
      throw NotRun("there is no {} device on {}", case_.program.target.kind(), attempt_.where)
          .because(proof::kNoDevice);
    }
    attempt_.device = *device;
    return device->name().empty() ? "it gives no name" : device->name();
  }

  std::string check_limits() {
    const Program& program = case_.program;
    const Device device = device_of(attempt_.device, program.target.kind(),
                                    options_.device ? &*options_.device : nullptr);
    proof_ = overstated_target(program.target, device, catalogue_);
    const std::optional<Limit>& shared =
        device.shared_bytes ? device.shared_bytes : device.static_shared_bytes;
    std::string detail = shared ? with_commas(shared->value) + " bytes of shared memory" : "";
    if (device.threads) detail += (shared ? ", " : "") + counted(device.threads->value, "thread");
    if (!detail.empty()) return detail;
    return program.device_type == kCpuDevice ? "none for a CPU" : "unknown; --device names them";
  }

  bool measure() {
    ChildProcess* child = session_ ? session_->child() : nullptr;
    const Action upload = [&](const Deadline& deadline) {
      if (!session_) open_session();
      session_->take(Step::kUpload, deadline);
      return with_commas(std::ssize(case_.program.artifact)) + " bytes";
    };
    if (!step("upload", Step::kUpload, child, upload) ||
        !step("load", Step::kLoad, child, std::bind_front(&Doctor::load, this)) ||
        !step("device", Step::kAllocate, child, std::bind_front(&Doctor::find_device, this)))
      return false;
    step("limits", Step::kAllocate, nullptr, [&](const Deadline&) { return check_limits(); });
    const Action launch = [&](const Deadline& deadline) {
      session_->take(Step::kAllocate, deadline);
      session_->take(Step::kRun, deadline);
      return "";
    };
    if (!step("launch", Step::kRun, child, launch)) return false;
    const bool is_right = step("result", Step::kCheck, child, [&](const Deadline& deadline) {
      session_->take(Step::kCheck, deadline);
      compiler_->ask("compare", deadline, {{"tolerance", nullptr}, {"dump_stem", ""}});
      return "y = 2x + 1 is right";
    });
    session_->finish();
    return is_right;
  }

  const DoctorOptions& options_;
  const Catalogue& catalogue_;
  const std::function<void(const DoctorStep&)>& on_step_;
  const Tuner& tuner_ = *options_.tuner;
  PythonBackend local_;
  ReplayBackend* remote_;

  DoctorReport report_;
  std::optional<Diagnosis> proof_;  // for the current step, in place of any message
  std::optional<Fix> proposal_;     // of the current step
  bool was_left_out_ = false;       // the current step
  bool awaits_lease_ = false;
  bool has_connected_ = false;
  bool claims_instructions_ = false;
  Json environment_;
  DeviceRecord survey_;
  std::optional<PythonChild> compiler_;
  std::optional<std::string> version_;  // once the tuner is imported

  // Until the example is built, its arguments are there only so that a session can be opened.
  ReplayCase case_{.tuner = &tuner_,
                   .task = {.tuner = text_member(member(tuner_.manifest, "doctor"), "tuner")},
                   .program = {.arguments = {{"float32"}}},
                   .is_example = true};
  ReplayJob job_{case_, case_.program, StepLimits::all(options_.timeout)};
  Attempt attempt_;
  ReplayEnvironment now_;
  std::unique_ptr<ReplaySession> session_;
};

}  // namespace

DoctorReport check_set_up(const DoctorOptions& options, const Catalogue& catalogue,
                          const std::function<void(const DoctorStep&)>& on_step) {
  return Doctor(options, catalogue, on_step).run();
}

}  // namespace tvtriage
