#include "export/private_report.h"

#include "base/host.h"
#include "export/log_texts.h"
#include "export/redactor.h"
#include "report/candidate_parts.h"

namespace tvtriage {
namespace {

// Scans the whole log: a name in a quoted line may be recognisable as private only in another line.
void collect_input(const std::string& input, Redactor& redactor) {
  constexpr std::size_t kMostCollected = 32 * kMiB;
  try {
    std::vector<std::string> skipped;
    for (const LogText& log : read_logs(input, files_in_input(input), kMostCollected, skipped))
      redactor.collect(log.text);
  } catch (const Error&) {
    return;  // it is a bundle
  }
}

}  // namespace

// The report is generated twice: first to collect the private values in it, then to replace them.
std::string private_bug_report(const Triage& triage, const Bundle* bundle,
                               const std::vector<std::string>& inputs, bool redacts,
                               const std::vector<std::string>& patterns,
                               const std::function<void(std::string_view)>& warn) {
  Redactor redactor(patterns);
  std::string plain = bug_report(triage, bundle, [&](std::string_view text) {
    redactor.collect(text);
    return std::string(text);
  });
  if (!redacts) return plain;
  redactor.collect_host(describe_host());
  for (const std::string& input : inputs) {
    if (input == "-" || fs::is_regular_file(input) || fs::is_directory(input))
      collect_input(input, redactor);
  }
  if (bundle != nullptr) {
    for (const Run& run : bundle->runs()) redactor.collect_record(run);
    for (const auto& [id, task] : bundle->tasks()) redactor.collect_record(task);
    for (const Finding& finding : triage.findings) {
      if (finding.candidates.empty()) continue;
      const Candidate example = bundle->candidate(finding.example());
      const CandidateParts parts = parts_of(*bundle, example);
      redactor.collect_record(example);
      redactor.collect(parts.error + parts.log);
      redactor.collect_code(parts.config + parts.source);
    }
  }
  std::string report =
      bug_report(triage, bundle, [&](std::string_view text) { return redactor.clean(text); });
  for (const std::string& word : redactor.ordinary_words()) warn(note_on_ordinary_word(word));
  return report;
}

}  // namespace tvtriage
