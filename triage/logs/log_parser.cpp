#include "triage/logs/log_parser.h"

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

// The tuners draw many.
bool is_table_or_rule(std::string_view text) {
  if (text.starts_with("| ")) return text.ends_with('|') && !contains(text, ":");
  return text.starts_with("--------") && (text.ends_with("-") || text.ends_with(" ]")) &&
         !contains(text, ":");
}

// Whether what is left of AutoTVM's line is its figures and its config, and nothing joined on.
bool is_only_config(std::string_view rest) {
  constexpr std::size_t kMaxLength = 1000;
  while (!rest.empty() && is_digit(rest.back())) rest.remove_suffix(1);
  return rest.size() < kMaxLength && (rest.ends_with(")]") || rest.ends_with(",None,")) &&
         !contains(rest, ":");
}

}  // namespace

LogParser::LogParser(const Catalogue& catalogue, const KeywordFinder& finder, LogResults& results,
                     MetaScheduleReader& meta_schedule, std::string file)
    : catalogue_(catalogue),
      finder_(finder),
      results_(results),
      file_(std::move(file)),
      autotvm_(results),
      auto_scheduler_(results),
      meta_schedule_(meta_schedule),
      records_(results, meta_schedule, file_),
      splitter_(catalogue, finder, results.unattributed()) {}

void LogParser::read(LineReader& lines) {
  results_.start_file(file_);
  for (Line line; lines.next(line);) {
    if (dump_ != Dump::kNothing && skips_dump(line)) continue;
    if (!failure_ && splitter_.is_idle() && is_table_or_rule(line.text)) continue;
    const Line bare{failure_ && indent_ == 0 ? line.text : trim(line.text), line.number};
    if (!may_be_record(bare.text) || !read_record(bare)) read_line(line);
    // Most of an error is its stack. A tuner that does not indent its lines has none in there.
    if (failure_ && indent_ == 0 && lines.next_indented(line)) {
      error_.add_lines(line.text, line.number, catalogue_);
    }
  }
  close_failure();
  splitter_.close();
  records_.finish();
  autotvm_.finish_task();
  auto_scheduler_.finish_batch();
}

bool LogParser::skips_dump(const Line& line) {
  const std::string_view text = line.text.substr(indent_of(line.text.substr(0, indent_)));
  if (is_trace_line(text)) {
    dump_ = Dump::kTrace;
    return true;
  }
  if (text.starts_with("    ")) return true;
  if (dump_ == Dump::kTrace || line.stamps > dump_stamps_) dump_ = Dump::kNothing;
  return false;
}

bool LogParser::read_record(const Line& line) {
  if (!records_.parse(line.text)) return false;
  close_failure();
  records_.add_parsed(line.number);
  return true;
}

FoundKeywords LogParser::find_keywords(std::string_view text, std::size_t from) const {
  if (!failure_) return finder_.find(text, from);
  // AutoTVM puts a tab after an error, and the next result has tabs too.
  const bool is_message = failure_->ends_at_tab && from == 0 &&
                          contains(text.substr(0, 32), "Error: ") && !contains(text, "\t");
  return is_message || is_bare_header(text) ? FoundKeywords() : finder_.find_divider(text, from);
}

void LogParser::read_line(Line line) {
  const std::size_t indent = indent_of(line.text);
  std::string_view marks = line.text.substr(indent);
  if (!failure_ && (marks.starts_with('.') || marks.starts_with('*'))) {
    auto_scheduler_.read_marks(marks, line.number);
    if (indent + marks.size() < line.text.size()) line.text = marks;
  }
  // Several lines may have been joined, so go on after each divider.
  unsigned signs = 0;
  for (std::size_t from = 0;;) {
    FoundKeywords keywords = find_keywords(line.text, from);
    signs = keywords.signs |= signs;
    if (!keywords.divider) {
      read_text(line, keywords);
      return;
    }
    const auto said =
        divides(*keywords.divider) ? parse_tuner_line(line.text, keywords) : std::nullopt;
    if (!said) {
      from = keywords.end;
      continue;
    }
    if (said->begin > 0)
      read_text({line.text.substr(0, said->begin), line.number, line.stamps}, keywords);
    const bool has_tabs = contains(line.text.substr(said->begin, said->end - said->begin), "\t");
    line.text.remove_prefix(said->end);
    indent_ = indent;
    act_on(*said, line);
    if (failure_)
      failure_->ends_at_tab = has_tabs && !said->of_auto_scheduler && is_bare_header(line.text);
    if (line.text.empty() || (!failure_ && is_only_config(line.text))) return;
    from = signs = 0;
  }
}

bool LogParser::divides(Keyword keyword) const {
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

void LogParser::read_text(const Line& line, const FoundKeywords& keywords) {
  if (failure_) {
    error_.add(line.text, line.number, catalogue_);
  } else if (dump_ == Dump::kNothing || keywords.has_exception_syntax()) {
    dump_ = Dump::kNothing;
    splitter_.read(line, keywords);
  }
}

void LogParser::act_on(const TunerLine& said, Line& rest) {
  close_failure();
  splitter_.close();
  dump_ = Dump::kNothing;
  switch (said.keyword) {
    case Keyword::kNumberedResult:
      add_result(said, rest,
                 {{"No: ", said.number},
                  said.of_auto_scheduler ? auto_scheduler_.read_result(said, rest.text)
                                         : autotvm_.read_result(said)});
      break;
    case Keyword::kTrial:
      add_result(said, rest, {{"Trial #", said.number}, meta_schedule_.read_trial(said), true});
      break;
    case Keyword::kProgress:
      autotvm_.read_progress(said, rest.number);
      break;
    case Keyword::kBatch:
      if (said.number > 0) results_.unattributed().note_progress();
      auto_scheduler_.start_batch(said.number);
      rest.text = trim(rest.text);
      auto_scheduler_.read_marks(rest.text, rest.number);
      break;
    case Keyword::kSentToBuilder:
    case Keyword::kBuildErrors:
      meta_schedule_.read_scheduler_line(said, file_, rest.number);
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

void LogParser::add_result(const TunerLine& said, const Line& rest, const OpenFailure& trial) {
  if (!said.failed) {
    results_.add_passed(1, trial.task);
    return;
  }
  failure_ = trial;
  error_.add("", rest.number, catalogue_);
}

void LogParser::close_failure() {
  if (!failure_) return;
  const Kind kind = results_.add_failed(error_, failure_->name, failure_->task);
  if (failure_->of_meta_schedule) meta_schedule_.note_failure(kind);
  failure_.reset();
}

}  // namespace tvtriage
