#include "triage/device_logs/device_logs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include "triage/device_logs/line_writer.h"

namespace tvtriage {
namespace {

// A source, and the file in it that a `tail` follows.
using LogName = std::pair<std::string, std::string>;

// Tells which log each line is of.
class LogNames {
 public:
  // Nothing for a heading from `tail`.
  std::optional<LogName> of(const LogLine& line) {
    std::string& file = current_files_[line.source];
    const std::optional<std::string_view> heading = file_heading(line.text);
    if (heading) file = *heading;
    return heading ? std::nullopt : std::optional(LogName(line.source, file));
  }

 private:
  std::map<std::string, std::string> current_files_;
};

// What is shared by the runs of one bundle.
struct MatchedBundle {
  DeviceUses uses;
  LineWriter writer;
  std::set<std::string> cleared_sources;
};

// The logs of one run, which are stored in pieces.
class RunLogs {
 public:
  // False if the pieces that were read are no longer the run's first ones.
  bool can_go_on_with(const Run& run) const {
    const std::vector<std::string> names = names_under(run.files, file_name::kLogFolder);
    return names.size() >= pieces_.size() && trimmed_ == trimmed_parts(run) &&
           std::equal(
               pieces_.begin(), pieces_.end(), names.begin(),
               [](const Piece& piece, const std::string& name) { return piece.name == name; });
  }

  // Candidates that began at `changed_since` or later are new, or have changed.
  void update(Bundle& bundle, const Run& run, MatchedBundle& shared, double changed_since) {
    trimmed_ = trimmed_parts(run);
    const std::size_t assigned = pieces_.size();
    find_spans(bundle, run);
    const std::size_t first = std::min(assigned, match(run, shared.uses, changed_since));
    if (first == pieces_.size()) return;
    bundle.transaction([&] {
      for (const auto& [name, assigner] : assigners_) {
        // If --max-size has dropped pieces, the lines that came from them could not be found again.
        if (shared.cleared_sources.insert(name.first).second && run.trimming.log_pieces == 0)
          bundle.remove_from_candidates(log_file_name(name.first));
      }
      for (std::size_t index = assigned; index-- > first;)
        shared.writer.undo(bundle, pieces_[index].changes);
      assign_from(first, bundle, run, shared.writer);
    });
  }

  void summarise(std::vector<LogSummary>& summaries) const {
    const std::size_t first = summaries.size();
    for (const auto& [name, assigner] : assigners_) {
      if (summaries.size() == first || summaries.back().source != name.first)
        summaries.push_back({name.first});
      assigner.add_to(summaries.back());
    }
  }

 private:
  struct Piece {
    std::string name;
    double last_arrival = 0;
    // As the second pass left them after this piece.
    LogNames names;
    std::map<LogName, LineAssigner::Position> positions;
    LineWriter::Changes changes;
  };

  static std::int64_t trimmed_parts(const Run& run) {
    return run.trimming.passes + run.trimming.failures + run.trimming.log_pieces;
  }

  LineAssigner* assigner_of(const LogLine& line, LogNames& names) {
    constexpr std::size_t kMaxAssigners = 1000;
    const std::optional<LogName> name = names.of(line);
    const bool is_refused =
        !name || (assigners_.size() >= kMaxAssigners && !assigners_.contains(*name));
    return is_refused ? nullptr : &assigners_[*name];
  }

  void find_spans(const Bundle& bundle, const Run& run) {
    const std::vector<std::string> names = names_under(run.files, file_name::kLogFolder);
    for (const std::string& name : std::span(names).subspan(pieces_.size())) {
      Piece& piece = pieces_.emplace_back(Piece{name});
      for_each_log_line(bundle, run, name, [&](const LogLine& line) {
        piece.last_arrival = std::max(piece.last_arrival, line.seen.value_or(kLastMoment));
        if (LineAssigner* assigner = assigner_of(line, names_)) assigner->find_spans(line);
      });
    }
  }

  // Returns the first piece that has a line whose candidate may have changed.
  std::size_t match(const Run& run, const DeviceUses& uses, double changed_since) {
    const std::vector<const DeviceUse*> all = uses.in_order();
    std::vector<const DeviceUse*> own = all;
    std::erase_if(own, [&](const DeviceUse* use) { return use->run != run.id; });
    // A line cannot be of a candidate that began after it arrived.
    auto first = std::find_if(pieces_.begin(), pieces_.end(), [&](const Piece& piece) {
      return piece.last_arrival + kClockSlack >= changed_since;
    });
    for (auto& [name, assigner] : assigners_) {
      // An attached log, or that of a server's run, may describe the candidates of any run.
      const bool own_run = !assigner.is_attached() && !own.empty();
      const std::size_t changed_span = assigner.match(own_run ? own : all, own_run);
      first = std::partition_point(pieces_.begin(), first, [&, &log = name](const Piece& piece) {
        const auto position = piece.positions.find(log);
        if (position == piece.positions.end()) return !piece.positions.empty();
        return position->second.reading.current_span() < changed_span;
      });
    }
    return first - pieces_.begin();
  }

  void assign_from(std::size_t first, Bundle& bundle, const Run& run, LineWriter& writer) {
    Piece before = first == 0 ? Piece() : pieces_[first - 1];
    for (auto& [name, assigner] : assigners_) assigner.go_back_to(before.positions[name]);
    for (Piece& piece : std::span(pieces_).subspan(first)) {
      for_each_log_line(bundle, run, piece.name, [&](const LogLine& line) {
        LineAssigner* assigner = assigner_of(line, before.names);
        if (assigner == nullptr) return;
        assigner->assign(line, [&](std::int64_t candidate, auto prefix, auto text) {
          writer.add(bundle, line.source, candidate, prefix, text);
        });
      });
      piece.changes = writer.flush(bundle);
      piece.names = before.names;
      for (const auto& [name, assigner] : assigners_) piece.positions[name] = assigner.position();
    }
  }

  static constexpr double kLastMoment = 1e18;
  static constexpr double kClockSlack = 2;

  std::map<LogName, LineAssigner> assigners_;
  LogNames names_;  // of the first pass
  std::vector<Piece> pieces_;
  std::int64_t trimmed_ = 0;
};

}  // namespace

struct LogMatcher::State {
  MatchedBundle shared;
  RunLogs logs;
};

LogMatcher::LogMatcher() = default;
LogMatcher::~LogMatcher() = default;

std::vector<LogSummary> LogMatcher::update(Bundle& bundle) {
  const Run run = bundle.runs().at(0);
  // If this call throws, the next one starts afresh.
  std::unique_ptr<State> state = std::move(state_);
  if (!state || !state->logs.can_go_on_with(run)) state = std::make_unique<State>();
  state->logs.update(bundle, run, state->shared, state->shared.uses.update(bundle));
  std::vector<LogSummary> summaries;
  state->logs.summarise(summaries);
  state_ = std::move(state);
  return summaries;
}

std::vector<LogSummary> match_logs(Bundle& bundle) {
  std::vector<LogSummary> summaries;
  MatchedBundle shared;
  for (const Run& run : bundle.runs()) {
    if (!has_logs(run)) continue;
    shared.uses.update(bundle);
    RunLogs logs;
    logs.update(bundle, run, shared, 0);
    logs.summarise(summaries);
  }
  return summaries;
}

}  // namespace tvtriage
