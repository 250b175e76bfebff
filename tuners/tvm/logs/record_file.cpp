#include "tuners/tvm/logs/record_file.h"

#include "triage/comparison/attribute.h"

namespace tvtriage {
namespace {

constexpr int kFailedInDatabase = -2;  // its kind is known only once the task logs are read

}  // namespace

void RecordFile::add_parsed(std::int64_t line) {
  if (record_.format == Record::Format::kWorkload) return;
  int outcome = Row::kPassed;
  if (record_.format == Record::Format::kMetaSchedule) {
    meta_schedule_.read_record(record_.failed, file_, line);
    if (record_.failed) outcome = kFailedInDatabase;
  } else if (record_.failed) {
    outcome = index_of(*results_.add_failed_silently(1, error_text(record_), line), kinds_);
  } else {
    results_.add_passed(1, 0);
  }
  samples_.add(line, outcome, {record_.task_key, record_.task_name, ""}, record_.config);
}

void RecordFile::finish() {
  for (auto& [outcome, attributions] : attribute(samples_)) {
    if (outcome == kFailedInDatabase) {
      meta_schedule_.hold(std::move(attributions));
    } else {
      results_.attach(kinds_[outcome], attributions);
    }
  }
  if (samples_.is_full()) results_.add_note(std::string(Samples::kFullNote));
}

}  // namespace tvtriage
