#include "replay/driver/child.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <iostream>

#include "replay/buffers.h"
#include "replay/driver/driver.h"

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

class DriverChild {
 public:
  explicit DriverChild(DriverJob job)
      : job_(std::move(job)),
        driver_(job_.driver == "cuda" ? make_cuda_driver() : make_opencl_driver()) {}

  void run() {
    step([&](DriverReport& report) { report.device = driver_->open(job_.device_index); });
    step([&](DriverReport& report) { driver_->build(job_.source, job_.target, report); });
    step([&](DriverReport&) { allocate(); });
    step([&](DriverReport& report) {
      for (const Launch& launch : plan_.launches) {
        report.kernel = launch.kernel;
        driver_->launch(launch);
        check_margins(launch);
      }
      if (!job_.tensors.empty()) write_outputs();
    });
    step([&](DriverReport& report) {
      const Deadline stopwatch(0);
      for (const Launch& launch : plan_.launches) driver_->launch(launch);
      report.seconds = stopwatch.elapsed();
    });
  }

 private:
  static void step(const std::function<void(DriverReport&)>& action) {
    DriverReport report;
    try {
      action(report);
    } catch (const StepFailed& error) {
      report.error = error.what();
    } catch (const NotRun& obstacle) {
      report.obstacle = obstacle;
    } catch (const std::exception& error) {
      report.obstacle = NotRun("{}", error.what());
    }
    std::cout.flush();
    std::fflush(nullptr);
    write_fully(kChildChannel, dump_json(report) + "\n");
    if (report.error || report.obstacle) ::_exit(0);
  }

  void allocate() {
    if (const std::string why = driver_->obstacle(); !why.empty()) throw NotRun("{}", why);
    plan_ = plan_launches(job_.launches, job_.arguments);
    margin_ = driver_->checks_bounds() || job_.is_sanitized ? 0 : kMargin;
    for (std::size_t buffer = 0; buffer < plan_.buffers.size(); ++buffer) {
      const Argument& tensor = plan_.buffers[buffer];
      const bool is_input = !job_.tensors.empty() && buffer < job_.arguments.size();
      std::string whole = is_input ? read_input(job_.tensors, buffer, tensor) : ones(tensor);
      whole.resize(std::max<std::size_t>(whole.size(), 1));
      sizes_.push_back(whole.size());
      const std::string margin = margin_of(buffer, margin_);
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
        const bool is_argument = *buffer < job_.arguments.size();
        throw StepFailed(
            "{} wrote outside {}, at byte {} of {}", launch.kernel,
            is_argument ? fmt::format("argument {}", *buffer) : "an intermediate buffer",
            offset + static_cast<std::int64_t>(start - margin_), sizes_[*buffer]);
      }
    }
  }

  void write_outputs() {
    for (std::size_t buffer = 0; buffer < job_.arguments.size(); ++buffer) {
      const std::string bytes = driver_->read(buffer, margin_, sizes_[buffer]);
      write_output(job_.tensors, buffer, bytes.substr(0, size_of(job_.arguments[buffer])));
    }
  }

  DriverJob job_;
  std::unique_ptr<Driver> driver_;
  LaunchPlan plan_;
  std::size_t margin_ = 0;
  std::vector<std::size_t> sizes_;
};

}  // namespace

void run_driver_child(const fs::path& folder) {
  // Or a compiler that outlived this process would hide its death.
  ::fcntl(kChildChannel, F_SETFD, FD_CLOEXEC);
  DriverChild child(parse_json(read_file(folder / "job.json", 1024 * kMiB)).get<DriverJob>());
  child.run();
  ::_exit(0);  // drivers' own clean-up is known to crash and hang
}

}  // namespace tvtriage
