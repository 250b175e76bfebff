#include "replay/driver/driver_backend.h"

#include "base/text.h"
#include "replay/driver/child.h"
#include "replay/child_process.h"

namespace tvtriage {
namespace {

// A driver may compile at the first launch, and a simulator is slow.
constexpr double kLeastDriverLimit = 60;

// Adds the recorded launch to the driver's figures. Of several, the largest counts.
void add_launch_figures(const Json& launches, Json& kernels) {
  for (Json& figures : kernels) {
    double threads = 0;
    double dynamic_bytes = 0;
    for (const Json& launch : launches) {
      if (member(launch, "kernel") != figures["name"]) continue;
      double product = 1;
      for (const Json& size : member(launch, "block"))
        product *= size.is_number() ? size.get<double>() : 0;
      threads = std::max(threads, product);
      dynamic_bytes = std::max(dynamic_bytes, number_member(launch, "dynamic_shared_bytes", 0));
    }
    if (threads > 0) figures["threads"] = static_cast<std::int64_t>(std::min(threads, 1e15));
    // OpenCL's source declares the dynamic array too, so its figure has it.
    if (figures.contains("registers"))
      figures["shared_bytes"] = static_cast<std::int64_t>(
          number_member(figures, "shared_bytes", 0) + std::min(dynamic_bytes, 1e15));
  }
}

// Drivers give a bare code, or crash. `kernel` is empty if it is not known which was launched.
std::string excess_in(const Json& kernels, const std::string& kernel) {
  for (const Json& figures : kernels) {
    const std::string name = text_member(figures, "name");
    if (!kernel.empty() && name != kernel) continue;
    for (const auto& [need, unit] : {std::pair("threads", "threads in a block"),
                                     std::pair("shared_bytes", "bytes of shared memory")}) {
      const double limit = number_member(figures, fmt::format("max_{}", need), 0);
      if (limit > 0 && number_member(figures, need, 0) > limit) {
        return fmt::format("{} needs {} {}, and the driver allows it {:.0f}\n", name,
                           dump_json(figures[need]), unit, limit);
      }
    }
  }
  return "";
}

class DriverSteps {
 public:
  DriverSteps(const DriverReplay& replay, Attempt& attempt, ReplayEnvironment& now, StepLog& log)
      : replay_(replay), attempt_(attempt), now_(now), log_(log) {}

  void run() {
    start();
    attempt_.failure = failure_in([&] { take_steps(); }, &child_);
    if (!attempt_.failure) return;
    const Step step = attempt_.steps.back().step;
    if (step == Step::kConnect) {
      throw NotRun("cannot open the device: {}",
                   attempt_.failure->error.empty()
                       ? "the driver " + describe(attempt_.failure->ending)
                       : attempt_.failure->error)
          .because(proof::kNoDevice);
    }
    if (step == Step::kRun && !attempt_.failure->ending.timeout_seconds)
      attempt_.failure->error.insert(0, excess_in(attempt_.kernels, last_kernel_));
  }

 private:
  void start() {
    const DriverChoice& choice = replay_.choice;
    const Program& program = replay_.program;
    const bool is_cuda = choice.name == "cuda";
    const auto source = program.sources.find(is_cuda ? "source/device.cu" : "source/device.cl");
    if (source == program.sources.end() && replay_.replay_case.candidate.step == Step::kBuild)
      throw NotRun("its build failed before there was any source; replay it without --{}",
                   choice.name);
    if (source == program.sources.end()) {
      throw NotRun("it has no {} source; its target is {}", is_cuda ? "CUDA" : "OpenCL",
                   text_member(program.target, "kind", "unknown"));
    }
    attempt_.driver = choice.name;
    attempt_.where = is_cuda ? "CUDA" : "OpenCL";
    write_file(child_.folder() / "source", source->second);
    write_file(
        child_.folder() / "job.json",
        dump_json({{"driver", choice.name},
                   {"device_index", choice.device_index},
                   {"target", program.target},
                   {"arguments", program.arguments},
                   {"launches", program.launches},
                   {"seed", replay_.expected != nullptr ? replay_.expected->seed.number : 0},
                   {"positive", replay_.expected != nullptr && replay_.expected->seed.positive},
                   {"wants_outputs", replay_.expected != nullptr}}));
    child_.start({choice.executable, std::string(kDriverChildCommand), child_.folder()});
  }

  void take_steps() {
    await(Step::kConnect, replay_.limits.set_up);
    await(Step::kBuild, replay_.limits.build);
    try {
      await(Step::kAllocate, replay_.limits.set_up);
    } catch (const NotRun& obstacle) {
      // The build is all that the run got to.
      const std::string text = fmt::format("nothing was launched: {}", obstacle.what());
      if (replay_.replay_case.candidate.step != Step::kBuild || replay_.expected != nullptr)
        throw NotRun("{}", text);
      attempt_.notes.push_back("It was only compiled; " + text + ".");
      return;
    }
    await(Step::kRun, replay_.limits.run);
    if (replay_.expected != nullptr)
      log_.run(Step::kCheck, replay_.limits.set_up, [&](const Deadline&) { check(); });
    await(Step::kTime, replay_.limits.run);
  }

  void await(Step step, double limit) {
    log_.run(step, replay_.limits_are_users ? limit : std::max(limit, kLeastDriverLimit),
             [&](const Deadline& deadline) {
               take(child_.receive(deadline));
               if (step == Step::kRun) check_simulator_output();
             });
  }

  void take(const Json& report) {
    if (report.contains("device")) {
      attempt_.device = DeviceRecord(report["device"]);
      attempt_.where +=
          fmt::format(" ({})", text_member(attempt_.device.json(), "device_name", "no GPU"));
    }
    if (report.contains("build_log")) attempt_.build_log = text_member(report, "build_log");
    if (member(report, "kernels").is_array())
      add_launch_figures(replay_.program.launches, attempt_.kernels = report["kernels"]);
    if (report.contains("nvcc")) now_.nvcc = text_member(report, "nvcc");
    if (report.contains("seconds")) attempt_.run_seconds = {number_member(report, "seconds", 0)};
    for (const Json& note : member(report, "notes")) attempt_.notes.push_back(plain_text(note));
    last_kernel_ = text_member(report, "kernel");
    if (report.contains("error")) throw StepFailed("{}", text_member(report, "error"));
    if (report.contains("not_run")) {
      throw NotRun("{}", text_member(report, "not_run"))
          .because(text_member(report, "cause"), member(report, "facts"));
    }
  }

  // Oclgrind reports a stray access and goes on, as if the launch had worked.
  void check_simulator_output() const {
    const std::string output = child_.output();
    const std::size_t start =
        std::min(output.find("Invalid read of size"), output.find("Invalid write of size"));
    if (start != std::string::npos)
      throw StepFailed("{}", output.substr(start, output.find("\n\n", start) - start));
  }

  void check() const {
    Buffers outputs;
    for (const Argument& argument : replay_.program.arguments) {
      outputs.push_back(
          read_file(child_.folder() / fmt::format("output-{}", outputs.size()), size_of(argument)));
    }
    compare(replay_.program.arguments, outputs, *replay_.expected);
  }

  const DriverReplay& replay_;
  Attempt& attempt_;
  ReplayEnvironment& now_;
  StepLog& log_;
  HelperProcess child_;
  std::string last_kernel_;
};

}  // namespace

void run_on_driver(const DriverReplay& replay, Attempt& attempt, ReplayEnvironment& now,
                   StepLog& log) {
  DriverSteps(replay, attempt, now, log).run();
}

}  // namespace tvtriage
