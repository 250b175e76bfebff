#include "triage/device_logs/spans.h"

#include <re2/re2.h>

#include <fmt/ranges.h>
#include <cmath>
#include <span>
#include <utility>

#include "base/scanning.h"
#include "base/text.h"
#include "base/time_stamp.h"
#include "bundle/tuner.h"
#include "triage/logs/cleaning.h"

namespace tvtriage {
namespace {

constexpr double kArrivalJitter = 0.2;

// The process id in a line from logcat, syslog or an Apple console; 0 if there is none.
int process_of(std::string_view text) {
  static const re2::RE2 shapes(
      R"(^\s+(\d{1,8})\s+\d+ [VDIWEFA] |^\s*[VDIWEFA]/[^(]{1,40}\(\s*(\d{1,8})\)|)"
      R"(^\s+(\d{1,8})-\d+[/ ]|^\S*(?: \S+){1,2}\[(\d{1,8})(?::\d+)?\])");
  std::string threadtime;
  std::string brief;
  std::string studio;
  std::string syslog;
  re2::RE2::PartialMatch(text.substr(0, 120), shapes, &threadtime, &brief, &studio, &syslog);
  return std::atoi((threadtime + brief + studio + syslog).c_str());
}

// Matches the lines that servers print for one kind of event, such as a connection or a load. Each
// tuner.toml lists them under [device_logs].
class ServerLines {
 public:
  explicit ServerLines(std::initializer_list<const char*> keys) {
    std::vector<std::string> all = {R"(\b\B)"};  // matches nothing, in case no tuner lists any
    for (const char* key : keys) {
      for (std::string& each : listed_by_tuners("device_logs", key)) all.push_back(std::move(each));
    }
    regex_.emplace(fmt::format("{}", fmt::join(all, "|")), re2::RE2::Latin1);
    if (!regex_->ok()) throw Error("[device_logs] in a tuner.toml: {}", regex_->error());
  }

  bool match(const std::string& text) const { return re2::RE2::PartialMatch(text, *regex_); }

  // `captured` gets the text of the group that took part, if one did.
  bool match(const std::string& text, std::string& captured) const {
    std::vector<re2::StringPiece> groups(regex_->NumberOfCapturingGroups() + 1);
    if (!regex_->Match(text, 0, text.size(), re2::RE2::UNANCHORED, groups.data(),
                       static_cast<int>(groups.size())))
      return false;
    for (const re2::StringPiece& group : std::span(groups).subspan(1)) {
      if (!group.empty()) captured.assign(group.data(), group.size());
    }
    return true;
  }

 private:
  std::optional<re2::RE2> regex_;
};

}  // namespace

std::optional<std::string_view> file_heading(std::string_view line) {
  if (!skip(line, "==> ") || !line.ends_with(" <==")) return std::nullopt;
  return line.substr(0, line.size() - 4);
}

std::string_view stem_of(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.substr(0, name.find('.', 1));
}

SpanReader::Mark SpanReader::mark_of(const LogLine& line, const std::string& text) {
  static const ServerLines any({"listen", "connect", "wait", "load", "end"});
  static const ServerLines listening({"listen"});
  static const ServerLines connection({"connect"});
  static const ServerLines waiting({"wait"});
  static const ServerLines load({"load"});
  static const ServerLines end({"end"});
  if (!line.mark.empty()) {
    reported_marks_.insert(line.mark);
    return {line.mark, line.port, line.file};
  }
  Mark mark;
  if (!any.match(text)) return mark;
  // Servers take the first free port, so after a change this log may belong to another device
  // address.
  if (std::string port; listening.match(text, port) && std::exchange(server_port_, port) != port)
    ++port_changes_;
  if (std::string port; connection.match(text, port)) mark = {"connect", std::atoi(port.c_str())};
  if (waiting.match(text)) mark.kind = "wait";
  if (load.match(text, mark.file)) mark.kind = "load";
  if (end.match(text)) mark.kind = "end";
  return reported_marks_.contains(mark.kind) ? Mark() : mark;
}

// Whether a load belongs to the last connection. Not if two are open, as when servers share a log,
// since it could belong to either.
bool SpanReader::continues_connection() const {
  const auto is_open = [](const Span& span) {
    return span.has_connection && !span.loads() && !span.has_ended;
  };
  const Span& last = spans_.back();
  if (!is_open(last)) return false;
  const Span& before = spans_[spans_.size() - 2];
  return !is_open(before) || !before.time || !last.time || last.anchor == Span::Anchor::kNone;
}

PlacedLine SpanReader::add(const LogLine& line) {
  PlacedLine placed;
  std::string_view text = line.text;
  // Remove Markdown bold here: after dots, `simplify` would keep it as progress marks.
  if (trim(text).ends_with("**") && skip(text, "**")) text = text.substr(0, text.rfind("**"));
  simplify(text, placed.text);
  std::replace(placed.text.begin(), placed.text.end(), '\n', ' ');
  const Mark mark = mark_of(line, placed.text);
  const std::optional<TimeStamp> stamp = leading_time_stamp(placed.text);
  placed.process = process_of(std::string_view(placed.text).substr(stamp ? stamp->end : 0));
  // The server's hook reports marks without delay, so their arrival time is exact.
  double resolution = reported_marks_.empty() ? kArrivalJitter : 0;
  const bool marks_lack_stamps = line.seen && !clock_ && spans_.size() + forgotten_ > 1;
  if (stamp && reported_marks_.empty() && !marks_lack_stamps) {
    const double days = std::round((clock_.value_or(0) - stamp->seconds) / kSecondsInDay);
    placed.time = clock_ = stamp->seconds + days * kSecondsInDay;
    resolution = stamp->resolution;
  } else if (!clock_ || !reported_marks_.empty()) {
    placed.time = line.seen;
  }

  const bool is_load = mark.kind == "load";
  const bool is_connection = mark.kind == "connect" || mark.kind == "wait";
  if (is_connection || (is_load && !continues_connection()))
    spans_.push_back({.port_changes = port_changes_});
  Span& span = spans_.back();
  if (is_connection) {
    span.has_connection = true;
    span.port = mark.port;
    span.connecting_process = placed.process;
  }
  if (is_load) {
    span.file = base_name(mark.file);
    span.content = line.sha256.empty() ? 0 : std::hash<std::string>()(line.sha256);
    span.loading_process = placed.process;
  }
  if (is_load || mark.kind == "connect") {
    span.anchor = is_load ? Span::Anchor::kLoad : Span::Anchor::kConnection;
    span.time = placed.time;
    span.seen = line.seen;
    span.resolution = resolution;
  }
  if (line.seen && placed.time)
    span.lag = std::min(span.lag.value_or(INFINITY), *line.seen - *placed.time);
  span.has_ended = span.has_ended || mark.kind == "end";
  placed.is_mark = is_load || is_connection;
  placed.span = current_span();
  return placed;
}

void SpanReader::forget_old_spans() {
  for (; spans_.size() > 2; ++forgotten_) spans_.erase(spans_.begin());
}

}  // namespace tvtriage
