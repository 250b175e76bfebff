#include "replay/doctor.h"

#include "base/text.h"
#include "replay/python_backend.h"
#include "triage/inspection/proofs.h"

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
    if (import_packages() && build() && connect()) measure();
    return std::move(report_);
  }

 private:
  using Action = std::function<std::string(const Deadline&)>;  // gives the step's detail

  void add(DoctorStep step) {
    if (step.diagnosis) step.diagnosis->scope = Scope::kSetup;
    on_step_(report_.emplace_back(std::move(step)));
  }

  // `like` is the step of a candidate that it stands for. `child` is stopped if the step fails.
  bool step(const std::string& name, Step like, ChildProcess* child, const Action& action) {
    const Deadline deadline(like == Step::kBuild ? std::max(options_.timeout, kLeastCompileSeconds)
                                                 : options_.timeout);
    DoctorStep step{name};
    try {
      if (auto failure = failure_in([&] { step.detail = action(deadline); }, child)) {
        failure->step = like;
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
    // The advice for a symptom speaks of a bundle and its candidates.
    if (step.diagnosis && (!step.diagnosis->known() || step.diagnosis->cause->symptom))
      step.diagnosis->advice =
          catalogue_.general_advice("doctor-step", RunContext(), {{"step", step.name}});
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

  // A replay's `connect` is two steps here: `tracker` ends when a server is named.
  bool connect() {
    ReplayBackend& backend = remote_ != nullptr ? *remote_ : local_;
    awaits_lease_ = !backend.tracker().empty();
    job_.on_lease = [this, stopwatch = Deadline(0)](const std::string& address) {
      if (std::exchange(awaits_lease_, false))
        add({"tracker", stopwatch.elapsed(), "it hands out " + address});
    };
    return step("handshake", Step::kConnect, nullptr, [&](const Deadline&) {
      session_ = backend.open(job_, attempt_, now_);
      session_->take(Step::kConnect, Deadline(options_.timeout));
      if (now_.runs_here) attempt_.where = "this machine";
      return fmt::format("{}: {} {}", attempt_.where, tuner_.title, now_.runtime);
    });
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

  void measure() {
    ChildProcess* child = session_->child();
    const Action upload = [&](const Deadline& deadline) {
      session_->take(Step::kUpload, deadline);
      return with_commas(std::ssize(case_.program.artifact)) + " bytes";
    };
    if (!step("upload", Step::kUpload, child, upload) ||
        !step("load", Step::kLoad, child, std::bind_front(&Doctor::load, this)) ||
        !step("device", Step::kAllocate, child, std::bind_front(&Doctor::find_device, this)))
      return;
    step("limits", Step::kAllocate, nullptr, [&](const Deadline&) { return check_limits(); });
    const Action launch = [&](const Deadline& deadline) {
      session_->take(Step::kAllocate, deadline);
      session_->take(Step::kRun, deadline);
      return "";
    };
    if (!step("launch", Step::kRun, child, launch)) return;
    step("result", Step::kCheck, child, [&](const Deadline& deadline) {
      session_->take(Step::kCheck, deadline);
      compiler_->ask("compare", deadline, {{"tolerance", nullptr}, {"dump_stem", ""}});
      return "y = 2x + 1 is right";
    });
    session_->finish();
  }

  const DoctorOptions& options_;
  const Catalogue& catalogue_;
  const std::function<void(const DoctorStep&)>& on_step_;
  const Tuner& tuner_ = default_tuner();
  PythonBackend local_;
  ReplayBackend* remote_;

  DoctorReport report_;
  std::optional<Diagnosis> proof_;  // for the current step, in place of any message
  bool awaits_lease_ = false;
  std::optional<PythonChild> compiler_;
  std::optional<std::string> version_;  // once the tuner is imported

  ReplayCase case_{.tuner = &tuner_, .is_example = true};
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
