#include "replay/driver/child.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <iostream>

#include "replay/driver/driver.h"
#include "replay/child_process.h"
#include "replay/buffers.h"

namespace tvtriage {
namespace {

// A multiple of any device's alignment.
constexpr std::size_t kMargin = 64 * kKiB;

// It differs between buffers, or a stray copy from one margin to another would change nothing.
std::string margin_of(std::size_t buffer, std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t index = 0; index < size; ++index)
    bytes[index] = static_cast<char>(0x41 + (index + 7 * buffer) % 23);
  return bytes;
}

class DriverJob {
 public:
  DriverJob(fs::path folder, Json job)
      : folder_(std::move(folder)),
        job_(std::move(job)),
        arguments_(job_["arguments"]),
        driver_(job_["driver"] == "cuda" ? make_cuda_driver() : make_opencl_driver()) {}

  void run() {
    step([&](Json& report) { report["device"] = driver_->open(job_["device_index"]); });
    step([&](Json& report) {
      driver_->build(read_file(folder_ / "source", 512 * kMiB), job_["target"], report);
    });
    step([&](Json&) { allocate(); });
    step([&](Json& report) {
      for (const Launch& launch : plan_.launches) {
        report["kernel"] = launch.kernel;
        driver_->launch(launch);
        check_margins(launch);
      }
      if (job_["wants_outputs"] == true) write_outputs();
    });
    step([&](Json& report) {
      const Deadline stopwatch(0);
      for (const Launch& launch : plan_.launches) driver_->launch(launch);
      report["seconds"] = stopwatch.elapsed();
    });
  }

 private:
  static void step(const std::function<void(Json&)>& action) {
    Json report = Json::object();
    try {
      action(report);
    } catch (const StepFailed& error) {
      report["error"] = error.what();
    } catch (const NotRun& obstacle) {
      report["not_run"] = obstacle.what();
      if (!obstacle.cause().empty())
        report.update({{"cause", obstacle.cause()}, {"facts", obstacle.facts()}});
    } catch (const std::exception& error) {
      report["not_run"] = error.what();
    }
    std::cout.flush();
    std::fflush(nullptr);
    write_fully(kHelperChannel, dump_json(report) + "\n");
    if (report.contains("error") || report.contains("not_run")) ::_exit(0);
  }

  void allocate() {
    if (const std::string why = driver_->obstacle(); !why.empty()) throw NotRun("{}", why);
    plan_ = plan_launches(job_["launches"], arguments_);
    margin_ = driver_->checks_bounds() ? 0 : kMargin;
    Buffers contents = seeded_inputs(plan_.buffers, {job_["seed"], job_["positive"]});
    for (std::size_t buffer = 0; buffer < contents.size(); ++buffer) {
      const std::string margin = margin_of(buffer, margin_);
      std::string whole = std::move(contents[buffer]);
      whole.resize(std::max<std::size_t>(whole.size(), 1));
      sizes_.push_back(whole.size());
      driver_->allocate(whole.insert(0, margin).append(margin), margin_);
    }
  }

  void check_margins(const Launch& launch) {
    for (const auto& [buffer, scalar] : launch.parameters) {
      if (!buffer || margin_ == 0) continue;
      const std::string wanted = margin_of(*buffer, margin_);
      for (const std::size_t start : {margin_ + sizes_[*buffer], std::size_t{0}}) {
        const std::string found = driver_->read(*buffer, start, margin_);
        if (found == wanted) continue;
        const auto offset =
            std::mismatch(found.begin(), found.end(), wanted.begin()).first - found.begin();
        const bool is_argument = *buffer < arguments_.size();
        throw StepFailed(
            "{} wrote outside {}, at byte {} of {}", launch.kernel,
            is_argument ? fmt::format("argument {}", *buffer) : "an intermediate buffer",
            offset + static_cast<std::int64_t>(start - margin_), sizes_[*buffer]);
      }
    }
  }

  void write_outputs() {
    for (std::size_t buffer = 0; buffer < arguments_.size(); ++buffer) {
      write_file(
          folder_ / fmt::format("output-{}", buffer),
          driver_->read(buffer, margin_, sizes_[buffer]).substr(0, size_of(arguments_[buffer])));
    }
  }

  fs::path folder_;
  Json job_;
  std::vector<Argument> arguments_;
  std::unique_ptr<Driver> driver_;
  LaunchPlan plan_;
  std::size_t margin_ = 0;
  std::vector<std::size_t> sizes_;
};

}  // namespace

void run_driver_child(const fs::path& folder) {
  ::fcntl(kHelperChannel, F_SETFD,
          FD_CLOEXEC);  // or a compiler that outlived us would hide our death
  DriverJob job(folder, parse_json(read_file(folder / "job.json", 64 * kMiB)));
  job.run();
  ::_exit(0);  // drivers' own clean-up is known to crash and hang
}

}  // namespace tvtriage
