#include "tuners/tvm/logs/autotvm.h"

#include <fmt/format.h>

#include <algorithm>

namespace tvtriage {

// A progress line tells only whether anything has passed.
void AutoTvmReader::count_up_to(std::int64_t trial) {
  const std::int64_t count = std::min(trial, progress_.number) - counted_;
  if (count <= 0) return;
  counted_ += count;
  if (!progress_.failed) {
    results_.add_unreported(count, current_task(), true);
    return;
  }
  results_.add_failed_silently(
      count, fmt::format("Current/Best: 0.00/0.00 GFLOPS after {} trials", progress_.number),
      progress_line_, current_task());
}

void AutoTvmReader::finish_task() {
  count_up_to(progress_.number);
  task_ = counted_ = 0;
  progress_ = {};
}

void AutoTvmReader::read_progress(const TunerLine& progress, std::int64_t line) {
  const bool other_task = progress_.number > 0 && progress.task != progress_.task;
  if (other_task || progress.number < progress_.number || progress.number == 0) finish_task();
  progress_ = progress;
  progress_line_ = line;
}

std::int64_t AutoTvmReader::read_result(const TunerLine& result) {
  if (result.number <= counted_) finish_task();
  count_up_to(result.number - 1);
  counted_ = result.number;
  return current_task();
}

std::int64_t AutoTvmReader::current_task() {
  if (task_ == 0)
    task_ = results_.new_task(progress_.task < 0 ? "" : fmt::format("task {}", progress_.task));
  return task_;
}

}  // namespace tvtriage
