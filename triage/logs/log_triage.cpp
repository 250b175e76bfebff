#include "triage/logs/log_triage.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "triage/logs/decompression.h"
#include "triage/logs/encoding.h"
#include "triage/logs/unwrapping.h"

namespace tvtriage {
namespace {

constexpr std::size_t kWrappingSample = 64 * kKiB;

// Tuners print many of these, and they never hold an error.
bool is_table_or_rule(std::string_view text) {
  if (text.starts_with("| ")) return text.ends_with('|') && !contains(text, ":");
  return text.starts_with("--------") && (text.ends_with("-") || text.ends_with(" ]")) &&
         !contains(text, ":");
}

}  // namespace

LogTriage::LogTriage(const Catalogue& catalogue, const KeywordFinder& finder,
                     TriageBuilder& builder)
    : catalogue_(catalogue), finder_(finder), builder_(builder), results_(catalogue, builder) {
  for (const auto& [tuner, format] : tuner_code<LogFormat>())
    readers_.emplace_back(format, format->make_reader(results_));
}

// True if the line is a tuner's.
inline bool LogTriage::read_line(const Line& line, LineReader& lines,
                                 TracebackSplitter& other_text) {
  for (const auto& [format, reader] : readers_) {
    if (reader->take_line(line)) return true;
  }
  if (other_text.is_idle() && is_table_or_rule(line.text)) {
    lines.skip_while(is_table_or_rule);
    return false;
  }
  const FoundKeywords found = finder_.find(line.text, 0);
  if (found.format == nullptr) {
    other_text.read(line, found);
    return false;
  }
  for (const auto& [format, reader] : readers_) {
    if (format == found.format) reader->read_keyword_line(line, found);
  }
  return true;
}

bool LogTriage::read(Source bytes, const std::string& name, const fs::path& path) {
  bool damaged = false;
  const Source text = as_utf8(decompressed(std::move(bytes), damaged));
  if (damaged && text->peek(1).empty()) throw Error("the compressed data is cut off or damaged");
  const std::string start(text->peek(kWrappingSample));
  LineReader lines(*text, choose_wrapping(start, catalogue_, finder_));
  TracebackSplitter other_text(catalogue_, finder_, results_.unattributed());
  const LogFile file{name, path, lines, catalogue_, finder_, other_text};
  bool is_tuners = false;
  do {
    results_.start_file(name);
    results_.unattributed().set_log_start(start);
    for (const auto& [format, reader] : readers_) reader->begin_file(file);
    for (Line line; lines.next(line);) is_tuners |= read_line(line, lines, other_text);
    for (const auto& [format, reader] : readers_) reader->end_file();
    other_text.close();
  } while (lines.next_process());
  if (damaged) {
    builder_.has_unread_parts = true;
    builder_.add_note(fmt::format("{} is cut off or damaged; only what comes before that was read.",
                                  name.empty() ? "The compressed data" : name));
  }
  return is_tuners;
}

Triage LogTriage::finish() {
  for (const auto& [format, reader] : readers_) reader->finish();
  const bool counts_errors = results_.unattributed().finish(builder_);
  Triage triage = builder_.finish(catalogue_);
  triage.counts_errors = counts_errors;
  return triage;
}

Triage triage_log(std::string_view bytes, const Catalogue& catalogue, const KeywordFinder& finder) {
  TriageBuilder builder;
  LogTriage logs(catalogue, finder, builder);
  logs.read(source_of_memory(bytes), "", "");
  return logs.finish();
}

}  // namespace tvtriage
