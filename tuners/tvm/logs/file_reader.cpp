#include "tuners/tvm/logs/file_reader.h"

#include "base/scanning.h"
#include "base/text.h"

namespace tvtriage {
namespace {

// "sch.bind(...)", "l2, l3 = sch.split(...)"
bool is_trace_line(std::string_view text) {
  if (text.starts_with("sch.")) return true;
  return text.size() > 1 && (text[0] == 'b' || text[0] == 'l' || text[0] == 'v') &&
         is_digit(text[1]);
}

std::size_t indent_of(std::string_view text) {
  return text.starts_with(' ') ? std::min(text.find_first_not_of(' '), text.size()) : 0;
}

// Whether the rest of an AutoTVM line holds only timings and the config, with no other line joined
// on.
bool is_only_config(std::string_view rest) {
  constexpr std::size_t kMaxLength = 1000;
  while (!rest.empty() && is_digit(rest.back())) rest.remove_suffix(1);
  return rest.size() < kMaxLength && (rest.ends_with(")]") || rest.ends_with(",None,")) &&
         !contains(rest, ":");
}

}  // namespace

TvmFileReader::TvmFileReader(const LogFormat& format, const LogFile& file, LogResults& results,
                             MetaScheduleReader& meta_schedule)
    : format_(format),
      file_(file),
      results_(results),
      autotvm_(results),
      auto_scheduler_(results),
      meta_schedule_(meta_schedule),
      records_(results, meta_schedule, file.name) {}

bool TvmFileReader::take_line(const Line& line) {
  if (dump_ != Dump::kNothing && skips_dump(line)) {
    file_.lines.skip_while([&](std::string_view next) { return continues_dump(next); });
    return true;
  }
  const Line bare{failure_ && indent_ == 0 ? line.text : trim(line.text), line.number};
  if (may_be_record(bare.text) && read_record(bare)) return true;
  const bool has_marks = !failure_ && (bare.text.starts_with('.') || bare.text.starts_with('*'));
  if (!failure_ && !has_marks && dump_ == Dump::kNothing) {
    auto_scheduler_.read_trailing_marks(line.text, line.number);
    return false;
  }
  const std::size_t indent = indent_of(line.text);
  Line rest = line;
  if (has_marks) {
    std::string_view after = line.text.substr(indent);
    auto_scheduler_.read_marks(after, line.number);
    auto_scheduler_.read_trailing_marks(after, line.number);
    skip(after, "**");  // Markdown's bold, if it was not marks
    if (indent + after.size() < line.text.size()) rest.text = after;
  }
  read_parts(rest, find_keywords(rest.text, 0), indent);
  read_stack();
  return true;
}

void TvmFileReader::read_line(Line line, FoundKeywords keywords) {
  read_parts(line, keywords, indent_of(line.text));
  read_stack();
}

// A fast path: most of an error is its indented stack. If the tuner's own lines are not indented, a
// run of indented lines can be taken without scanning it for keywords.
void TvmFileReader::read_stack() {
  if (Line lines; failure_ && indent_ == 0 && file_.lines.next_indented(lines))
    error_.add_lines(lines.text, lines.number, file_.catalogue);
}

void TvmFileReader::finish() {
  close_failure();
  file_.other_text.close();
  records_.finish();
  autotvm_.finish_task();
  auto_scheduler_.finish_batch();
}

inline bool TvmFileReader::continues_dump(std::string_view text) {
  text.remove_prefix(indent_of(text.substr(0, indent_)));
  if (is_trace_line(text)) {
    dump_ = Dump::kTrace;
    return true;
  }
  return text.starts_with("    ");
}

bool TvmFileReader::skips_dump(const Line& line) {
  if (continues_dump(line.text)) return true;
  if (dump_ == Dump::kTrace || line.stamps > dump_stamps_) dump_ = Dump::kNothing;
  return false;
}

bool TvmFileReader::read_record(const Line& line) {
  if (!records_.parse(line.text)) return false;
  close_failure();
  records_.add_parsed(line);
  return true;
}

FoundKeywords TvmFileReader::find_keywords(std::string_view text, std::size_t from) const {
  if (!failure_) return file_.finder.find(text, from);
  // AutoTVM ends an error with a tab, and result lines have tabs too, so a message line without one
  // needs no scan.
  const bool is_message = failure_->ends_at_tab && from == 0 &&
                          contains(text.substr(0, 32), "Error: ") && !contains(text, "\t");
  return is_message || is_bare_header(text) ? FoundKeywords()
                                            : file_.finder.find_format_keyword(text, from);
}

// Several lines may have been joined, so this goes on after each keyword.
void TvmFileReader::read_parts(Line line, FoundKeywords keywords, std::size_t indent) {
  unsigned signs = 0;
  for (std::size_t from = 0;; keywords = find_keywords(line.text, from)) {
    signs = keywords.signs |= signs;
    if (keywords.format == nullptr) {
      read_text(line, keywords);
      return;
    }
    const bool is_ours =
        keywords.format == &format_ && splits_line_at(static_cast<Keyword>(keywords.id));
    const auto parsed = is_ours ? parse_tuner_line(line.text, keywords) : std::nullopt;
    if (!parsed) {
      from = keywords.end;
      continue;
    }
    if (parsed->begin > 0)
      read_text({line.text.substr(0, parsed->begin), line.number, line.stamps}, keywords);
    const bool has_tabs =
        contains(line.text.substr(parsed->begin, parsed->end - parsed->begin), "\t");
    line.text.remove_prefix(parsed->end);
    indent_ = indent;
    act_on(*parsed, line);
    if (failure_)
      failure_->ends_at_tab = has_tabs && !parsed->of_auto_scheduler && is_bare_header(line.text);
    if (line.text.empty() || (!failure_ && is_only_config(line.text))) return;
    from = signs = 0;
  }
}

bool TvmFileReader::splits_line_at(Keyword keyword) const {
  switch (keyword) {
    case Keyword::kTotalCost:
    case Keyword::kConfig:
      return failure_ && !failure_->of_meta_schedule;
    case Keyword::kModule:
      // A schedule error quotes the IR in the middle of its message.
      return failure_ && failure_->of_meta_schedule && !error_.text().ends_with("diagnostic is:\n");
    default:
      return true;
  }
}

void TvmFileReader::read_text(const Line& line, const FoundKeywords& keywords) {
  if (failure_) {
    error_.add(line.text, line.number, file_.catalogue);
  } else if (dump_ == Dump::kNothing || keywords.has_exception_syntax()) {
    dump_ = Dump::kNothing;
    file_.other_text.read(line, keywords);
  }
}

void TvmFileReader::act_on(const TunerLine& parsed, Line& rest) {
  close_failure();
  file_.other_text.close();
  dump_ = Dump::kNothing;
  switch (parsed.keyword) {
    case Keyword::kNumberedResult:
      add_result(parsed, rest,
                 {{"No: ", parsed.number},
                  parsed.of_auto_scheduler ? auto_scheduler_.read_result(parsed)
                                           : autotvm_.read_result(parsed)});
      break;
    case Keyword::kTrial:
      add_result(parsed, rest,
                 {{"Trial #", parsed.number}, meta_schedule_.read_trial(parsed), true});
      break;
    case Keyword::kProgress:
      autotvm_.read_progress(parsed, rest.number);
      break;
    case Keyword::kBatch:
      if (parsed.number > 0) results_.unattributed().note_progress();
      auto_scheduler_.start_batch(parsed.number);
      rest.text = trim(rest.text);
      auto_scheduler_.read_marks(rest.text, rest.number);
      break;
    case Keyword::kSentToBuilder:
    case Keyword::kBuildErrors:
      meta_schedule_.read_scheduler_line(parsed, file_.name, rest.number);
      break;
    case Keyword::kLoad:
      results_.unattributed().add_load(rest.text);
      break;
    case Keyword::kModule:
      dump_ = Dump::kModule;
      dump_stamps_ = rest.stamps;
      break;
    default:
      break;
  }
}

void TvmFileReader::add_result(const TunerLine& parsed, const Line& rest,
                               const OpenFailure& trial) {
  if (!parsed.failed) {
    results_.add_passed(1, trial.task, {1, parsed.seconds});
    return;
  }
  failure_ = trial;
  error_.add("", rest.number, file_.catalogue);
}

void TvmFileReader::close_failure() {
  if (!failure_) return;
  const Kind kind = results_.add_failed(error_, failure_->name, failure_->task);
  if (failure_->of_meta_schedule) meta_schedule_.note_failure(kind);
  failure_.reset();
}

}  // namespace tvtriage
