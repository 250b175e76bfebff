#include "triage/logs/unattributed_errors.h"

#include <algorithm>
#include <utility>

#include <limits>
#include "base/scanning.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxHeld = 32;
constexpr std::int64_t kHeldForLines = 2000;  // a tuner prints a whole batch at once
constexpr std::int64_t kNearLines = 60;
constexpr std::int64_t kAdjacentLines = 4;
constexpr std::size_t kNeighbours = 3;
constexpr std::int64_t kEndOfFile = std::numeric_limits<std::int64_t>::max();
constexpr std::size_t kLongestPath = 400;

}  // namespace

void UnattributedErrors::start_file(std::string name) {
  hold_error_lines_before(kEndOfFile);
  while (!held_.empty()) release_first();
  covered_until_ = 0;
  file_ = std::move(name);
  load_ = 0;
  module_.clear();
}

void UnattributedErrors::add_load(std::string_view text) {
  note_progress();
  hold_error_lines_before(kEndOfFile);
  covered_until_ = 0;
  if (load_ == 0) {
    while (!held_.empty()) release_first();
  }
  load_ = ++counts_.total;
  const std::string_view name = base_name(text.substr(0, kLongestPath));
  module_ = name.substr(0, name.find_first_of(" \t*"));
}

std::unique_ptr<DiagnosedError> UnattributedErrors::spare_error() {
  if (spares_.empty()) spares_.push_back(std::make_unique<DiagnosedError>(catalogue_));
  std::unique_ptr<DiagnosedError> error = std::move(spares_.back());
  spares_.pop_back();
  error->log_start = &log_start_;
  return error;
}

// Merges `weaker` into `stronger` if they are one failure and `stronger` describes it better. True
// if `weaker` can be dropped.
bool UnattributedErrors::absorb(Held& stronger, Held& weaker, bool adjacent) {
  const Kind& strong = stronger.error->kind();
  const Kind& weak = weaker.error->kind();
  if (stronger.error->can_explain(*weaker.error)) {
    if (stronger.symptom) return stronger.symptom->kind().cause != weak.cause;
    stronger.symptom = std::move(weaker.error);
    return true;
  }
  // A process often crashes while exiting after an exception; that is not a second failure.
  const bool is_aftermath = adjacent && stronger.is_traceback && !weaker.is_traceback &&
                            weak.cause->symptom && !strong.cause->symptom &&
                            stronger.error->block.last_line() <= weaker.error->block.first_line();
  if (is_aftermath) return true;
  if (!adjacent || (stronger.is_traceback && weaker.is_traceback)) return false;
  // A logger prints the traceback right under its message, which may be all that a paste has kept.
  if (!weak.known() && weaker.is_traceback && strong.known() &&
      weaker.error->block.first_line() == stronger.error->block.first_line() + 1)
    return weaker.error->message_diagnoser.explain().cut_off;
  // A config that was left out on purpose accounts for no other error.
  if (strong.scope == Scope::kExpected && !strong.same_as(weak)) return false;
  if (!weak.known()) return !weaker.is_traceback && (strong.known() || stronger.is_traceback);
  if (weak.generic) return strong.known() && !strong.generic && !strong.cause->symptom;
  if (stronger.is_traceback == weaker.is_traceback || !strong.same_as(weak)) return false;
  stronger.is_traceback = true;
  return true;
}

void UnattributedErrors::add(ErrorBlock& block, Form form) {
  Held added{spare_error(), nullptr, form == Form::kTraceback, load_, module_};
  std::swap(added.error->block, block);
  block.clear();
  added.error->diagnose();
  if (form == Form::kMessages && !added.error->message_diagnoser.matched()) return;
  cover(added.error->block);
  has_transient_ = has_transient_ || added.error->message_diagnoser.is_transient();
  const std::int64_t start = added.error->block.first_line();
  release_before(start - kHeldForLines);
  const std::size_t oldest = held_.size() - std::min(held_.size(), kNeighbours);
  for (std::size_t index = held_.size(); index-- > oldest;) {
    Held& earlier = held_[index];
    const std::int64_t distance = start - earlier.error->block.last_line();
    if (distance > kNearLines || earlier.load != load_) break;
    if (absorb(earlier, added, distance <= kAdjacentLines)) return;
    if (absorb(added, earlier, distance <= kAdjacentLines)) {
      held_.erase(held_.begin() + static_cast<std::ptrdiff_t>(index));
    }
  }
  hold(std::move(added));
}

void UnattributedErrors::hold(Held held) {
  held_.push_back(std::move(held));
  if (held_.size() > kMaxHeld) release_first();
}

void UnattributedErrors::add_error_line(std::string_view text, std::int64_t line) {
  if (line <= covered_until_) return;
  // An error that is still being read may have begun a while ago.
  hold_error_lines_before(line - kHeldForLines);
  if (error_lines_.empty() ||
      line - error_lines_.back().error->block.last_line() > kAdjacentLines) {
    error_lines_.push_back({spare_error(), nullptr, false, load_, module_});
    error_lines_.back().error->block.clear();
  }
  error_lines_.back().error->block.add(text, line, catalogue_);
}

void UnattributedErrors::cover(const ErrorBlock& block) {
  if (block.empty()) return;
  covered_until_ = block.last_line() + kNearLines;
  if (error_lines_.empty()) return;
  hold_error_lines_before(block.first_line() - kNearLines);
  std::erase_if(error_lines_,
                [&](const Held& held) { return held.error->block.first_line() <= covered_until_; });
}

void UnattributedErrors::hold_error_lines_before(std::int64_t line) {
  for (; !error_lines_.empty() && error_lines_.front().error->block.last_line() < line;
       error_lines_.pop_front()) {
    error_lines_.front().error->diagnose();
    hold(std::move(error_lines_.front()));
  }
}

std::unique_ptr<DiagnosedError> UnattributedErrors::take_cause_of(const DiagnosedError& symptom) {
  release_before(symptom.block.first_line() - kHeldForLines);
  const auto found = std::find_if(held_.begin(), held_.end(), [&](const Held& held) {
    return held.error->can_explain(symptom);
  });
  if (found == held_.end()) return nullptr;
  std::unique_ptr<DiagnosedError> cause = std::move(found->error);
  held_.erase(found);
  return cause;
}

void UnattributedErrors::drop_transient() {
  has_transient_ = false;
  std::erase_if(held_, [](const Held& held) {
    return !held.is_traceback && held.error->message_diagnoser.is_transient();
  });
}

void UnattributedErrors::release_before(std::int64_t line) {
  while (!held_.empty() && held_.front().error->block.last_line() < line) release_first();
}

void UnattributedErrors::release_first() {
  Held& held = held_.front();
  const DiagnosedError& error = *held.error;
  const bool first_of_load = held.load != 0 && std::exchange(failed_load_, held.load) != held.load;
  // A driver that retries prints the same error several times for one module.
  const bool is_repeat =
      held.load != 0 && !first_of_load && !held.is_traceback && error.kind().same_as(failed_kind_);
  failed_kind_ = error.kind();
  if (!is_repeat) {
    const std::int64_t number = first_of_load ? held.load : ++counts_.total;
    ++counts_.failed;
    const bool allocating = error.kind().sticky && error.raised_while_allocating();
    findings_.add({error.kind(), number, 1, 0, allocating}, [this, &held] {
      Diagnosis diagnosis = held.symptom ? held.error->explain_with(*held.symptom, file_, "")
                                         : held.error->explain(file_, "");
      if (held.module.empty()) return diagnosis;
      diagnosis.facts["module"] = held.module;
      return about(held.module, std::move(diagnosis));
    });
  }
  if (spares_.size() < kNeighbours) spares_.push_back(std::move(held.error));
  held_.pop_front();
}

bool UnattributedErrors::finish(TriageBuilder& builder) {
  start_file("");
  if (builder.counts.total == 0 && builder.findings.empty()) {
    builder.counts = counts_;
    builder.counts.unreported = counts_.total - counts_.failed;
    builder.findings = std::move(findings_);
    return counts_.total == counts_.failed;
  }
  std::vector<Finding> findings = findings_.take(catalogue_);
  // Drop errors that only repeat or summarise the candidates' own findings.
  std::erase_if(findings, [&](const Finding& finding) {
    const Diagnosis& diagnosis = finding.diagnosis;
    const bool only_sums_up = diagnosis.generic || diagnosis.facts.contains("errors_file");
    return builder.findings.has(diagnosis) ||
           (only_sums_up && builder.findings.has_known_cause()) ||
           (diagnosis.facts.empty() && builder.findings.has_cause(*diagnosis.cause));
  });
  for (Finding& finding : findings) builder.findings.adopt({std::move(finding.diagnosis)});
  return false;
}

}  // namespace tvtriage
