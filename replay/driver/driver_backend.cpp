#include "replay/driver/driver_backend.h"

#include "base/text.h"
#include "replay/driver/child.h"
#include "replay/driver/messages.h"
#include "replay/driver/sanitizer.h"

namespace tvtriage {
namespace {

// Adds the recorded launch to the driver's figures. Of several launches, the largest counts.
void add_launch_figures(const std::vector<KernelLaunch>& launches, KernelFigures& figures) {
  std::int64_t dynamic_bytes = 0;
  for (const KernelLaunch& launch : launches) {
    if (launch.kernel != figures.name) continue;
    double threads = 1;
    for (const Amount& size : launch.block) threads *= static_cast<double>(size.value_or(0));
    if (threads > 0)
      figures.threads =
          std::max(figures.threads, Amount(static_cast<std::int64_t>(std::min(threads, 1e15))));
    dynamic_bytes = std::max(dynamic_bytes, launch.dynamic_shared_bytes.value_or(0));
  }
  // Only ptxas, which alone counts registers, leaves out the dynamic array.
  if (figures.registers) figures.shared_bytes = figures.shared_bytes.value_or(0) + dynamic_bytes;
}

// Drivers give a bare code, or crash. `kernel` is empty if it is not known which was launched.
std::string excess_in(const std::vector<KernelFigures>& kernels, const std::string& kernel) {
  for (const KernelFigures& each : kernels) {
    if (!kernel.empty() && each.name != kernel) continue;
    for (const auto& [need, limit, unit] :
         {std::tuple(each.threads, each.max_threads, "threads in a block"),
          std::tuple(each.shared_bytes, each.max_shared_bytes, "bytes of shared memory")}) {
      if (need && limit && *limit > 0 && *need > *limit)
        return fmt::format("{} needs {} {}, and the driver allows it {}\n", each.name, *need, unit,
                           *limit);
    }
  }
  return "";
}

class DriverSession : public ReplaySession {
 public:
  DriverSession(const DriverChoice& choice, const ReplayJob& job, Attempt& attempt,
                ReplayEnvironment& now)
      : job_(job), attempt_(attempt), now_(now) {
    const Program& program = job.program;
    const bool is_cuda = choice.name == "cuda";
    const char* language = is_cuda ? "CUDA" : "OpenCL";
    const auto source = program.sources.find(is_cuda ? "source/device.cu" : "source/device.cl");
    if (source == program.sources.end() && job.replay_case.candidate.step == Step::kBuild)
      throw NotRun("its build failed before there was any source; replay it without --{}",
                   choice.name);
    if (source == program.sources.end()) {
      const std::string kind = program.target.kind();
      throw NotRun("it has no {} source; its target is {}", language,
                   kind.empty() ? "unknown" : kind);
    }
    attempt.driver = choice.name;
    attempt.where = language;
    source_ = source->second;
    std::vector<std::string> words =
        job.locates ? sanitizer_for(choice.name) : std::vector<std::string>();
    const bool is_sanitized = !words.empty();
    write_file(
        child_.folder() / "job.json",
        dump_json(DriverJob{choice.name, choice.device_index, source->second, program.target,
                            program.arguments, program.launches, job.tensors, is_sanitized}));
    words.insert(words.end(),
                 {choice.executable, std::string(kDriverChildCommand), child_.folder()});
    child_.start(std::move(words));
  }

  std::vector<Step> steps() const override {
    return {Step::kBuild, Step::kAllocate, Step::kRun, Step::kCheck, Step::kTime};
  }

  void take(Step step, const Deadline& deadline) override {
    if (step == Step::kConnect) return connect(deadline);
    if (step == Step::kAllocate) return allocate(deadline);
    if (step == Step::kCheck) return;  // the child saves the outputs as part of `run`
    try {
      await(step, deadline);
    } catch (const StepFailed&) {
      check_sanitizer_output();
      throw;
    }
    check_sanitizer_output();
  }

  std::optional<DeviceRecord> find_device(const Deadline&) override { return attempt_.device; }
  ChildProcess* child() override { return &child_; }

  void finish() override {
    std::optional<Failure>& failure = attempt_.failure;
    if (failure && attempt_.steps.back().step == Step::kRun && !failure->ending.timeout_seconds)
      failure->error.insert(0, excess_in(attempt_.kernels, last_kernel_));
  }

 private:
  void connect(const Deadline& deadline) {
    if (const auto failure = failure_in([&] { await(Step::kConnect, deadline); }, &child_)) {
      throw NotRun("cannot open the device: {}", failure->error.empty()
                                                     ? "the driver " + describe(failure->ending)
                                                     : failure->error)
          .because(proof::kNoDevice);
    }
    const std::string name = attempt_.device.name();
    attempt_.where += fmt::format(" ({})", name.empty() ? "no GPU" : name);
  }

  void allocate(const Deadline& deadline) {
    try {
      await(Step::kAllocate, deadline);
    } catch (const NotRun& obstacle) {
      const std::string text = fmt::format("nothing was launched: {}", obstacle.what());
      if (job_.replay_case.candidate.step != Step::kBuild || job_.checks())
        throw NotRun("{}", text);
      // The run got no further than the build either.
      attempt_.notes.push_back("It was only compiled; " + text + ".");
      throw NoMoreSteps();
    }
  }

  void await(Step step, const Deadline& deadline) {
    const auto report = child_.receive(deadline).get<DriverReport>();
    if (step == Step::kConnect) attempt_.device = report.device;
    if (step == Step::kBuild) {
      attempt_.build_log = report.build_log;
      attempt_.kernels = report.kernels;
      for (KernelFigures& figures : attempt_.kernels)
        add_launch_figures(job_.program.launches.items(), figures);
      now_.nvcc = report.nvcc;
    }
    attempt_.add_notes(report.notes);
    last_kernel_ = report.kernel;
    report.raise();
    if (step == Step::kTime) attempt_.run_seconds = {report.seconds};
  }

  // Oclgrind reports a stray access and goes on, as if the launch had worked.
  void check_sanitizer_output() const {
    const std::string report = stray_access_in(child_.output(), job_.program, source_);
    if (!report.empty()) throw StepFailed("{}", report);
  }

  const ReplayJob& job_;
  Attempt& attempt_;
  ReplayEnvironment& now_;
  ChildProcess child_;
  std::string source_;
  std::string last_kernel_;
};

}  // namespace

bool DriverBackend::finds_stray_accesses() const { return !sanitizer_for(choice_.name).empty(); }

std::unique_ptr<ReplaySession> DriverBackend::open(const ReplayJob& job, Attempt& attempt,
                                                   ReplayEnvironment& now) {
  return std::make_unique<DriverSession>(choice_, job, attempt, now);
}

}  // namespace tvtriage
