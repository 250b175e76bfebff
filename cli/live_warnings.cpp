#include "cli/live_warnings.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/terminal.h"
#include "replay/backend.h"
#include "report/findings_report.h"
#include "triage/diagnosis/stall_diagnosis.h"

namespace tvtriage::cli {
namespace {

constexpr double kSecondsForTracker = 3;
constexpr std::size_t kStackLinesShown = 7;

DevicePools ask_tracker(const Run& run, const std::string& address) {
  const Tuner* tuner = tuner_of(run);
  const auto* protocol = code_of<ServerProtocol>(tuner != nullptr ? *tuner : default_tuner());
  if (protocol == nullptr) throw Error("tvtriage does not speak its protocol");
  return protocol->pools_of(address, Deadline(kSecondsForTracker));
}

}  // namespace

void LiveWarnings::listen_to(RecordingOptions& recording) {
  recording.on_batch = std::bind_front(&LiveWarnings::check_batch, this);
  recording.on_stall = std::bind_front(&LiveWarnings::report_stall, this);
  recording.ask_tracker = ask_tracker;
  recording.stall_seconds = request_.stall;
}

bool LiveWarnings::check_batch(const Bundle& bundle, const std::vector<std::int64_t>& numbers) {
  const std::optional<EarlyWarning::Warning> warning = early_warning_.check(bundle, numbers);
  if (!warning) return false;
  print_warning(warning->failures_in_a_row == 0
                    ? "a whole batch failed for one set-up cause"
                    : fmt::format("the last {} candidates all failed", warning->failures_in_a_row),
                warning->finding, Json::object());
  return request_.fail_fast;
}

bool LiveWarnings::report_stall(const Bundle& bundle, const Run& run) {
  const Stall& stall = run.stalls.back();
  Diagnoser diagnoser(bundle, catalogue_, request_.device);
  Finding finding;
  if (stall.kind == Stall::Kind::kPastLimit) {
    const std::int64_t number = stall.waiters.front().candidate;
    finding = {
        about(fmt::format("candidate {}", number), *diagnoser.diagnose(bundle.candidate(number))),
        {number},
        1};
  } else {
    finding.diagnosis = about("run", diagnoser.diagnose(stall, run));
  }
  if (stalls_reported_.insert(finding.diagnosis.cause->id + finding.diagnosis.situation).second) {
    print_warning(stall_text(stall), finding, {{"stall", stall}},
                  bundle.read(run.files, stall.stack_file));
  }
  return request_.fail_fast;
}

void LiveWarnings::print_warning(std::string_view what, const Finding& finding, const Json& extra,
                                 std::string_view stack) const {
  if (request_.wants_json()) {
    Json report = new_report();
    report["early_warning"] = findings_json({finding}).front();
    report.update(extra);
    if (!stack.empty()) report["python_stack"] = stack;
    print_aside("\n" + dump_json(report) + "\n");
    return;
  }
  std::string text = fmt::format(
      "\ntvtriage: {}; {}{}", printable_line(what),
      request_.fail_fast ? "stopping the run." : "the run goes on (--fail-fast would stop it).",
      finding_text(finding, style_of(STDERR_FILENO)));
  std::size_t shown = 0;
  for (const std::string_view line : split_lines(stack)) {
    if (!line.starts_with("  File ") || contains(line, "/hooks/tvtriage/")) continue;
    if (shown < kStackLinesShown) text += row(shown++ == 0 ? "Stack" : "", trim(line));
  }
  print_aside(text + "\n");
}

}  // namespace tvtriage::cli
