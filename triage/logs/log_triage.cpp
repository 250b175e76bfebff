#include "triage/logs/log_triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "triage/logs/decompression.h"
#include "triage/logs/encoding.h"
#include "triage/logs/log_parser.h"

namespace tvtriage {
namespace {

constexpr std::size_t kWrappingSample = 64 * kKiB;

// How much a reading got out of the text.
auto insight(const Triage& triage) {
  std::tuple<bool, bool, bool, int, std::size_t> best{};
  for (const Finding& finding : triage.findings) {
    const Diagnosis& found = finding.diagnosis;
    if (!found.known()) continue;
    best = std::max(best, std::tuple(true, !found.generic, !found.cause->symptom,
                                     -static_cast<int>(found.confidence), found.facts.size()));
  }
  return best;
}

}  // namespace

// Any text has a widest line, so a wrapping must be evident or must bring more to light.
Wrapping LogTriage::choose_wrapping(ByteSource& text) const {
  const std::string_view sample = text.peek(kWrappingSample);
  const std::vector<Wrapping> ways = possible_wrappings(sample);
  if (ways.empty()) return {};
  const auto insight_with = [&](Wrapping wrapping) {
    Tally tally;
    LogTriage trial(catalogue_, tally);
    trial.read_text(*source_of_memory(sample), wrapping, "", "");
    return insight(trial.finish());
  };
  Wrapping best;
  auto best_insight = insight_with(best);
  for (const Wrapping& way : ways) {
    const auto gained = insight_with(way);
    if (gained > best_insight || (way.evident && gained == best_insight)) {
      best = way;
      best_insight = gained;
    }
  }
  return best;
}

void LogTriage::read_text(ByteSource& text, Wrapping wrapping, const std::string& name,
                          const std::string& run) {
  MetaScheduleReader& work_folder = work_folders_.try_emplace(run, log_tally_).first->second;
  LineReader lines(text, wrapping);
  LogParser(catalogue_, log_tally_, work_folder, name).read(lines);
}

void LogTriage::read(Source bytes, const std::string& name, const std::string& run) {
  bool damaged = false;
  const Source text = as_utf8(decompressed(std::move(bytes), damaged));
  if (damaged && text->peek(1).empty()) throw Error("the compressed data is cut off or damaged");
  read_text(*text, choose_wrapping(*text), name, run);
  if (damaged) {
    tally_.add_note(fmt::format("{} is cut off or damaged; only what comes before that was read.",
                                name.empty() ? "The compressed data" : name));
  }
}

Triage LogTriage::finish() {
  for (auto& [run, work_folder] : work_folders_) work_folder.finish();
  const bool counts_errors = log_tally_.loose().finish(tally_);
  Triage triage = tally_.finish();
  triage.counts_errors = counts_errors;
  return triage;
}

Triage triage_log(std::string_view bytes, const Catalogue& catalogue) {
  Tally tally;
  LogTriage logs(catalogue, tally);
  logs.read(source_of_memory(bytes), "", "");
  return logs.finish();
}

}  // namespace tvtriage
