#include "replay/doctor.h"

#include <bit>

#include "base/text.h"
#include "tuners/tvm/rpc/compatibility.h"
#include "tuners/tvm/rpc/measurement.h"
#include "triage/inspection/proofs.h"

namespace tvtriage {
namespace {

constexpr double kLeastCompileSeconds = 120;

// What the helper's kernel, y = 2x + 1, must leave. It is exact for the seeded inputs.
Expectation twice_plus_one(const Buffers& inputs) {
  rpc::Writer y;
  for (rpc::Reader x(inputs.at(0)); !x.at_end();)
    y.integer(
        std::bit_cast<std::uint32_t>(2 * std::bit_cast<float>(x.integer<std::uint32_t>()) + 1));
  return {.outputs = {inputs[0], y.bytes()}};
}

class Doctor {
 public:
  Doctor(const DoctorOptions& options, const Catalogue& catalogue,
         const std::function<void(const DoctorStep&)>& on_step)
      : options_(options), catalogue_(catalogue), on_step_(on_step) {}

  DoctorReport run() {
    if (build() && connect()) measure();
    return std::move(report_);
  }

 private:
  using Action = std::function<std::string(const Deadline&)>;  // gives the step's detail

  void add(DoctorStep step) {
    if (step.diagnosis) step.diagnosis->scope = Scope::kSetup;
    on_step_(report_.emplace_back(std::move(step)));
  }

  Diagnosis diagnosis_for(const NotRun& obstacle) const {
    return proven(catalogue_, obstacle.cause(), obstacle.facts(), {"error", obstacle.what()});
  }

  // `like` is the step of a candidate that it stands for.
  bool step(const std::string& name, Step like, HelperProcess* helper, const Action& action) {
    const Deadline deadline(like == Step::kBuild ? std::max(options_.timeout, kLeastCompileSeconds)
                                                 : options_.timeout);
    DoctorStep step{name};
    try {
      if (auto failure = failure_in([&] { step.detail = action(deadline); }, helper)) {
        failure->step = like;
        step.error = failure->error + failure->output;
        step.diagnosis = diagnose(*failure, catalogue_);
      }
    } catch (const NotRun& obstacle) {
      step.error = obstacle.what();
      step.diagnosis = diagnosis_for(obstacle);
    }
    if (proof_) step.diagnosis = std::exchange(proof_, std::nullopt);
    if (step.diagnosis) advise(*step.diagnosis, name);
    step.seconds = deadline.elapsed();
    if (!std::exchange(is_silent_, false) || !step.ok()) add(step);
    return step.ok();
  }

  // The usual advice speaks of a bundle and its candidates.
  void advise(Diagnosis& diagnosis, const std::string& name) const {
    if (diagnosis.known() && !diagnosis.cause->symptom) return;
    diagnosis.advice = catalogue_.general_advice("doctor-step", RunContext(), {{"step", name}});
  }

  std::string compiler_step(const Deadline& deadline) {
    said_ = compiler_->process().receive(deadline);
    if (said_.contains("bad_target"))
      throw Error("--target: {}", clip(text_member(said_, "bad_target"), 400));
    if (said_.contains("error")) throw StepFailed("{}", text_member(said_, "error"));
    return text_member(said_, "detail");
  }

  bool build() {
    const bool has_packages =
        step("packages", Step::kBuild, nullptr, [&](const Deadline& deadline) {
          try {
            compiler_.emplace(options_.tvm, ReplayCase(),
                              Json{{"mode", "doctor"}, {"loads_here", !options_.server}});
            return compiler_step(deadline);
          } catch (const NotRun& obstacle) {
            throw NotRun(obstacle).because(proof::kMissingPackage, {{"package", "apache-tvm"}});
          } catch (const PeerClosed&) {
            throw StepFailed("{}\nthe worker {}", compiler_->process().output(),
                             describe(compiler_->process().ending()));
          }
        });
    // A tuner needs more packages than the other steps do.
    if (!has_packages && !said_.contains("can_go_on")) return false;
    const std::string version = text_member(said_, "tvm_version");
    const Action next = [&](const Deadline& deadline) { return compiler_step(deadline); };
    if (!step("codegen", Step::kBuild, &compiler_->process(), next) ||
        !step("toolchain", Step::kBuild, &compiler_->process(), next))
      return false;
    program_ = compiler_->built(said_["program"], {});
    program_.tvm_version = version;
    return true;
  }

  // The tracker's step ends in the middle of opening a session, when it names a server.
  void open_remote_session() {
    const Deadline stopwatch(0);
    bool has_lease = !options_.server->is_tracker;
    const auto on_lease = [&](const rpc::Lease& lease) {
      if (!std::exchange(has_lease, true))
        add({"tracker", stopwatch.elapsed(), "it hands out " + lease.address.text()});
    };
    try {
      const int session_seconds = static_cast<int>(std::ceil(4 * options_.timeout));
      session_ = servers_->open({"", options_.timeout, session_seconds, on_lease});
    } catch (const NotRun& obstacle) {
      if (has_lease) throw;
      add({"tracker", stopwatch.elapsed(), "", obstacle.what(), diagnosis_for(obstacle)});
      is_silent_ = true;
    }
  }

  bool connect() {
    if (options_.server) servers_.emplace(*options_.server);
    const bool is_greeted = step("handshake", Step::kConnect, nullptr, [&](const Deadline&) {
      if (servers_) {
        open_remote_session();
        if (!session_) return std::string();
      } else {
        runtime_.emplace(options_.tvm, ReplayCase(), Json{{"mode", "serve"}});
        session_ = std::make_unique<rpc::Session>();
        session_->where = "this machine";
        session_->client.emplace(runtime_->process().channel(), Deadline(options_.timeout));
      }
      const ServerTraits server = traits_of(*session_->client, Deadline(options_.timeout));
      if (convention_of(program_).value_or(server.convention) != server.convention) {
        throw NotRun("the server is TVM {}, and cannot call what TVM {} builds", server.text(),
                     program_.tvm_version)
            .because("other-release");
      }
      return fmt::format("{}: TVM {}", session_->where, server.text());
    });
    return is_greeted && session_;
  }

  std::string load(Measurement& measurement, const Deadline& deadline) {
    try {
      measurement.load(deadline);
      return "";
    } catch (const rpc::RemoteError& error) {
      if (!trim(error.what()).empty()) throw;
      const Device loader{.name = "as its server's program shows",
                          .machine = machine_of(*session_->client, deadline)};
      proof_ = wrong_machine(read_artifact(program_.artifact), loader, catalogue_);
      throw;
    }
  }

  std::string find_device(const Deadline& deadline) {
    const rpc::Device device{program_.device_type, 0};
    if (device.type == rpc::Device::kCpu) return "the CPU";
    if (!session_->client->has_device(device, deadline)) {
      throw NotRun("there is no {} device on {}", text_member(program_.target, "kind"),
                   session_->where)
          .because(proof::kNoDevice);
    }
    answers_ = session_->client->describe(device, deadline);
    return text_member(answers_, "device_name", "it gives no name");
  }

  std::string check_limits() {
    const Device device = device_of(DeviceRecord(answers_), text_member(program_.target, "kind"),
                                    options_.device ? &*options_.device : nullptr);
    proof_ = overstated_target(Target(program_.target), device, catalogue_);
    const std::optional<Limit>& shared =
        device.shared_bytes ? device.shared_bytes : device.static_shared_bytes;
    std::string detail = shared ? with_commas(shared->value) + " bytes of shared memory" : "";
    if (device.threads) detail += (shared ? ", " : "") + counted(device.threads->value, "thread");
    if (!detail.empty()) return detail;
    return program_.device_type == rpc::Device::kCpu ? "none for a CPU"
                                                     : "unknown; --device names them";
  }

  void measure() {
    HelperProcess* helper = runtime_ ? &runtime_->process() : nullptr;
    Measurement measurement(program_, *session_->client);
    const Buffers inputs = seeded_inputs(program_.arguments, {});
    const Action upload = [&](const Deadline& deadline) {
      measurement.upload(deadline);
      return with_commas(std::ssize(program_.artifact)) + " bytes";
    };
    if (!step("upload", Step::kUpload, helper, upload) ||
        !step("load", Step::kLoad, helper,
              [&](const Deadline& d) { return load(measurement, d); }) ||
        !step("device", Step::kAllocate, helper, [&](const Deadline& d) { return find_device(d); }))
      return;
    step("limits", Step::kAllocate, nullptr, [&](const Deadline&) { return check_limits(); });
    const Action launch = [&](const Deadline& deadline) {
      measurement.allocate(&inputs, deadline);
      measurement.run(deadline);
      return "";
    };
    if (!step("launch", Step::kRun, helper, launch)) return;
    step("result", Step::kCheck, helper, [&](const Deadline& deadline) {
      compare(program_.arguments, measurement.outputs(deadline), twice_plus_one(inputs));
      return "y = 2x + 1 is right";
    });
    measurement.clean_up();
  }

  const DoctorOptions& options_;
  const Catalogue& catalogue_;
  const std::function<void(const DoctorStep&)>& on_step_;
  DoctorReport report_;
  std::optional<Diagnosis> proof_;  // for the step in hand, in place of any message
  bool is_silent_ = false;          // the step in hand was never begun
  std::optional<LocalTvm> compiler_;
  Json said_;  // its last line
  Program program_;
  std::optional<LocalTvm> runtime_;
  std::optional<rpc::Servers> servers_;
  std::unique_ptr<rpc::Session> session_;
  Json answers_ = Json::object();
};

}  // namespace

DoctorReport check_set_up(const DoctorOptions& options, const Catalogue& catalogue,
                          const std::function<void(const DoctorStep&)>& on_step) {
  return Doctor(options, catalogue, on_step).run();
}

}  // namespace tvtriage
