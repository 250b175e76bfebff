// libFuzzer's entry to the log readers. `scripts/fuzz` builds and runs it.
#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "report/findings_report.h"
#include "triage/logs/log_triage.h"

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tvtriage;
  static const KeywordFinder finder(Catalogue::builtin());
  TriageBuilder builder;
  LogTriage logs(Catalogue::builtin(), finder, builder);
  try {
    logs.read(source_of_memory({reinterpret_cast<const char*>(data), size}), "", "");
  } catch (const Error&) {
    return 0;  // a refusal
  }
  const Triage triage = logs.finish();
  std::int64_t explained = 0;
  for (const Finding& finding : triage.findings) explained += finding.count;
  const std::string text = triage_text(triage, "input", Style()) + dump_json(triage_json(triage));
  const bool adds_up = explained == triage.counts.failed && triage.counts.passed() >= 0;
  if (!adds_up || text.find_first_of("\x1b\r\a") != std::string::npos) std::abort();
  return 0;
}
