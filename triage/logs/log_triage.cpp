#include "triage/logs/log_triage.h"

#include <fmt/core.h>

#include "base/error.h"
#include "triage/logs/decompression.h"
#include "triage/logs/encoding.h"
#include "triage/logs/log_parser.h"
#include "triage/logs/unwrapping.h"

namespace tvtriage {
namespace {

constexpr std::size_t kWrappingSample = 64 * kKiB;

}  // namespace

void LogTriage::read(Source bytes, const std::string& name, const std::string& run) {
  bool damaged = false;
  const Source text = as_utf8(decompressed(std::move(bytes), damaged));
  if (damaged && text->peek(1).empty()) throw Error("the compressed data is cut off or damaged");
  MetaScheduleReader& work_folder = work_folders_.try_emplace(run, results_).first->second;
  LineReader lines(*text, choose_wrapping(text->peek(kWrappingSample), catalogue_, finder_));
  LogParser(catalogue_, finder_, results_, work_folder, name).read(lines);
  if (damaged) {
    builder_.add_note(fmt::format("{} is cut off or damaged; only what comes before that was read.",
                                  name.empty() ? "The compressed data" : name));
  }
}

Triage LogTriage::finish() {
  for (auto& [run, work_folder] : work_folders_) work_folder.finish();
  const bool counts_errors = results_.unattributed().finish(builder_);
  Triage triage = builder_.finish(catalogue_);
  triage.counts_errors = counts_errors;
  return triage;
}

Triage triage_log(std::string_view bytes, const Catalogue& catalogue) {
  TriageBuilder builder;
  const KeywordFinder finder(catalogue);
  LogTriage logs(catalogue, finder, builder);
  logs.read(source_of_memory(bytes), "", "");
  return logs.finish();
}

}  // namespace tvtriage
