#include "tuners/tvm/logs/record_file.h"

#include "triage/comparison/attribute.h"
#include "tuners/tvm/trace_labels.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMostTraces = 400;
constexpr int kFailedInDatabase = -2;  // its kind is known only once the task logs are read

}  // namespace

RecordFile::Task& RecordFile::task_of_record() {
  if (std::ssize(tasks_) > TriageBuilder::kMaxTasks) tasks_.clear();
  return tasks_[record_.task_key];
}

void RecordFile::add_parsed(const Line& line) {
  if (record_.format == Record::Format::kWorkload) return;
  int outcome = Row::kPassed;
  Task& task = task_of_record();
  if (record_.format == Record::Format::kMetaSchedule) {
    meta_schedule_.read_record(record_, file_, line.number);
    if (record_.failed) outcome = kFailedInDatabase;
    if (first_traces_.size() < kMostTraces &&
        !std::exchange(task.has_trace[record_.failed ? 1 : 0], true))
      first_traces_[line.number] = line.text;
  } else {
    if (task.id == 0) task.id = results_.new_task(record_.task_name);
    if (record_.failed) {
      outcome = index_of(
          *results_.add_failed_silently(1, error_text(record_), line.number, task.id), kinds_);
    } else {
      results_.add_passed(1, task.id, {1, record_.seconds});
    }
  }
  samples_.add(line.number, outcome, {record_.task_key, record_.task_name, ""}, record_.config);
}

void RecordFile::finish() {
  for (auto& [outcome, attributions] : attribute(samples_)) {
    if (outcome == kFailedInDatabase) {
      label_rules(attributions, samples_, outcome, [&](std::int64_t line) {
        if (!first_traces_.contains(line)) return DecisionLabels();
        return trace_labels(parse_json(first_traces_[line])[1][0], "");
      });
      meta_schedule_.hold(std::move(attributions));
    } else {
      results_.attach(kinds_[outcome], attributions);
    }
  }
  if (samples_.is_full()) results_.add_note(std::string(Samples::kFullNote));
}

}  // namespace tvtriage
