#include "bundle/attached_logs.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/scanning.h"
#include "bundle/log_lines.h"

namespace tvtriage {
namespace {

// Reads a log's stored lines without the source name, since one log may be attached under two
// names.
class LogCursor {
 public:
  LogCursor(const Bundle& bundle, const Files& pieces)
      : bundle_(bundle), next_(pieces.begin()), end_(pieces.end()) {}

  std::optional<std::string_view> next_line() {
    while (rest_.empty()) {
      if (next_ == end_) return std::nullopt;
      rest_ = piece_ = bundle_.read((next_++)->second);
    }
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(rest_.size(), line.size() + 1));
    return line.substr(line.find(',') + 1);
  }

 private:
  const Bundle& bundle_;
  Files::const_iterator next_;
  Files::const_iterator end_;
  std::string piece_;
  std::string_view rest_;
};

}  // namespace

// 1 if `second` extends `first`, -1 if the reverse, 0 if they are equal; nothing if a line differs.
std::optional<int> AttachedLogs::compare_as_prefix(const Log& first, const Log& second) const {
  LogCursor one(pieces_, first.pieces);
  LogCursor other(pieces_, second.pieces);
  for (;;) {
    const std::optional<std::string_view> a = one.next_line();
    const std::optional<std::string_view> b = other.next_line();
    if (!a || !b) return (b ? 1 : 0) - (a ? 1 : 0);
    if (*a != *b) return std::nullopt;
  }
}

bool AttachedLogs::add(Log log) {
  sources_.push_back(log.source);
  for (Log& known : logs_) {
    const std::optional<int> more = compare_as_prefix(known, log);
    if (!more) continue;
    if (*more > 0) known = {known.run, known.source, log.pieces};
    return *more > 0;
  }
  const std::string wanted = log.source.substr(0, 70);
  const auto is_taken = [&](const Log& known) { return known.source == log.source; };
  for (int number = 2; std::any_of(logs_.begin(), logs_.end(), is_taken); ++number)
    log.source = fmt::format("{}-{}", wanted, number);
  logs_.push_back(std::move(log));
  return true;
}

bool AttachedLogs::take_from(const Bundle& input, Run& run) {
  std::map<std::string, Files> pieces;
  std::erase_if(run.files, [&](const auto& file) {
    const std::string source(attached_source(file.first));
    if (!source.empty()) pieces[source][file.first] = pieces_.put_file(input.read(file.second));
    return !source.empty();
  });
  bool adds = false;
  for (auto& [source, files] : pieces) adds = add({run.id, source, files}) || adds;
  return adds;
}

void AttachedLogs::store(Bundle& merged) const {
  for (Run run : merged.runs()) {
    for (const Log& log : logs_) {
      if (log.run != run.id) continue;
      for (const auto& [name, file] : log.pieces) {
        run.files[fmt::format("{}{}/{}", file_name::kLogFolder, log.source, base_name(name))] =
            merged.put_file(pieces_.read(file));
      }
    }
    merged.put(run);
  }
  // Logs may have been renamed or dropped, so clear the candidates' lines; `match_logs` restores
  // them.
  for (const std::string& source : sources_) merged.remove_from_candidates(log_file_name(source));
}

}  // namespace tvtriage
