#include "tuners/tvm/logs/meta_schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tvtriage {
namespace {

constexpr std::size_t kMaxTasks = 10000;
constexpr std::size_t kMaxWaitingRecords = 1000000;

}  // namespace

std::int64_t MetaScheduleReader::read_trial(const TunerLine& trial) {
  ++(trial.failed ? failed_ : passed_);
  ++(trial.failed ? failed_unmatched_ : passed_unmatched_);
  if (tasks_.size() > kMaxTasks) tasks_.clear();
  Task& task = tasks_[trial.task];
  // Trial numbers restart when a reused work folder has a new run appended to its logs.
  if (task.id == 0 || trial.number <= task.last_trial) task.id = results_.new_task(trial.task_name);
  task.last_trial = trial.number;
  return task.id;
}

void MetaScheduleReader::read_record(const Record& record, const std::string& file,
                                     std::int64_t line) {
  if (files_.empty() || files_.back() != file) files_.push_back(file);
  if (task_of_workload_.size() > kMaxTasks) task_of_workload_.clear();
  std::int64_t& task = task_of_workload_[record.task_name];
  if (task == 0) task = results_.new_task(record.task_name);
  const auto goes_on = [&](const Records& last) {
    return last.failed == record.failed && last.task == task && last.file == files_.size() - 1 &&
           last.line + last.count == line;
  };
  if (records_.empty() || !goes_on(records_.back())) {
    if (records_.size() >= kMaxWaitingRecords) add_records();
    records_.push_back({record.failed, files_.size() - 1, line, task});
  }
  Records& records = records_.back();
  records.best.offer(++records.count, record.seconds);
}

void MetaScheduleReader::read_scheduler_line(const TunerLine& parsed, const std::string& file,
                                             std::int64_t line) {
  if (parsed.keyword == Keyword::kSentToBuilder) {
    sent_ += parsed.number;
    return;
  }
  if (build_errors_ == 0) {
    build_errors_file_ = file;
    build_errors_line_ = line;
  }
  build_errors_ += parsed.number;
}

void MetaScheduleReader::note_failure(const Kind& kind) {
  if (kinds_.size() < 2) index_of(kind, kinds_);
}

void MetaScheduleReader::add_records() {
  for (const Records& records : std::exchange(records_, {})) {
    std::int64_t& unmatched = records.failed ? failed_unmatched_ : passed_unmatched_;
    const std::int64_t logged = std::min(unmatched, records.count);
    const std::int64_t count = records.count - logged;
    unmatched -= logged;
    (records.failed ? failed_ : passed_) += count;
    if (records.failed) {
      results_.start_file(files_[records.file]);
      const std::optional<Kind> kind = results_.add_failed_silently(
          count, "a record whose run time of 1e10 s stands for a failure", records.line + logged,
          records.task);
      if (kind) note_failure(*kind);
    } else {
      results_.add_passed(count, records.task, logged == 0 ? records.best : BestCandidate());
    }
  }
}

void MetaScheduleReader::finish() {
  add_records();
  if (kinds_.size() == 1) results_.attach(kinds_.front(), attributions_);
  const std::int64_t unseen = std::max(sent_, build_errors_) - passed_ - failed_;
  if (unseen <= 0) return;
  const std::int64_t failed = std::clamp<std::int64_t>(build_errors_ - failed_, 0, unseen);
  results_.start_file(build_errors_file_);
  results_.add_failed_silently(failed, fmt::format("Build errors: {} sample(s)", build_errors_),
                               build_errors_line_, 0);
  results_.add_unreported(unseen - failed, 0);
}

}  // namespace tvtriage
