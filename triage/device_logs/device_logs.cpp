#include "triage/device_logs/device_logs.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace tvtriage {
namespace {

constexpr std::size_t kKeptAtEachEnd = 64 * kKiB;
constexpr std::size_t kOpenFiles = 128;

// Buffers each candidate's lines, and writes out the least recently used file when too many are
// open.
class LineWriter {
 public:
  explicit LineWriter(Bundle& bundle) : bundle_(bundle) {}

  void add(const std::string& source, std::int64_t candidate, std::string_view prefix,
           std::string_view line) {
    const auto [file, is_new] = open_.try_emplace({candidate, source});
    if (is_new) {
      std::vector<bool>& written = written_[source];
      written.resize(std::max<std::size_t>(written.size(), candidate + 1));
      if (written[candidate])
        file->second.text = bundle_.read(bundle_.message_files(candidate), log_file_name(source));
      written[candidate] = true;
    }
    std::string& text = file->second.text;
    ((text += prefix) += line) += '\n';
    if (text.size() > 3 * kKeptAtEachEnd) {
      const std::size_t from = text.rfind('\n', kKeptAtEachEnd) + 1;
      text.replace(from, text.find('\n', text.size() - kKeptAtEachEnd) - from, "[lines left out]");
    }
    file->second.last_use = ++lines_added_;
    if (open_.size() <= kOpenFiles) return;
    write(std::min_element(open_.begin(), open_.end(), [](const auto& a, const auto& b) {
      return a.second.last_use < b.second.last_use;
    }));
  }

  void finish() {
    while (!open_.empty()) write(open_.begin());
  }

 private:
  struct File {
    std::string text;
    std::int64_t last_use = 0;
  };
  using OpenFiles = std::map<std::pair<std::int64_t, std::string>, File>;

  void write(OpenFiles::iterator file) {
    const auto& [candidate, source] = file->first;
    const auto similar = first_.find(source);
    const FileRef stored =
        bundle_.put_file(file->second.text, similar == first_.end() ? nullptr : &similar->second);
    bundle_.set_file(candidate, log_file_name(source), stored);
    first_.emplace(source, stored);
    open_.erase(file);
  }

  Bundle& bundle_;
  OpenFiles open_;
  std::map<std::string, std::vector<bool>> written_;  // by source and candidate
  Files first_;
  std::int64_t lines_added_ = 0;
};

// The line assigners of one run: one for each source, or for each file that a `tail` follows.
class LineAssigners {
 public:
  // Null for a file heading from `tail`, and for new files once there are too many.
  LineAssigner* of(const LogLine& line) {
    constexpr std::size_t kMaxAssigners = 1000;
    std::string& file = current_files_[line.source];
    if (const std::optional<std::string_view> heading = file_heading(line.text)) {
      file = *heading;
      return nullptr;
    }
    const bool is_refused = all.size() >= kMaxAssigners && !all.contains({line.source, file});
    return is_refused ? nullptr : &all[{line.source, file}];
  }
  void rewind() { current_files_.clear(); }

  std::map<std::pair<std::string, std::string>, LineAssigner> all;

 private:
  std::map<std::string, std::string> current_files_;
};

// The device uses that a run's log may describe: normally that run's own. An attached log, or a
// server's run (which has no candidates), may describe those of any run.
std::vector<const DeviceUse*> uses_for(const Run& run, bool is_attached,
                                       const std::vector<DeviceUse>& uses, bool& own_run) {
  own_run = !is_attached && std::any_of(uses.begin(), uses.end(),
                                        [&](const DeviceUse& use) { return use.run == run.id; });
  std::vector<const DeviceUse*> chosen;
  for (const DeviceUse& use : uses) {
    if (!own_run || use.run == run.id) chosen.push_back(&use);
  }
  return chosen;
}

}  // namespace

std::vector<LogSummary> match_logs(Bundle& bundle) {
  const std::vector<Run> runs = bundle.runs();
  if (std::none_of(runs.begin(), runs.end(), has_logs)) return {};
  const std::vector<DeviceUse> uses = device_uses_in(bundle);
  std::vector<LogSummary> summaries;
  LineWriter writer(bundle);
  std::set<std::string> cleared;
  for (const Run& run : runs) {
    LineAssigners assigners;
    for_each_log_line(bundle, run, [&](const LogLine& line) {
      if (LineAssigner* assigner = assigners.of(line)) assigner->find_spans(line);
    });
    for (auto& [name, assigner] : assigners.all) {
      bool own_run = false;
      std::vector<const DeviceUse*> chosen = uses_for(run, assigner.is_attached(), uses, own_run);
      assigner.match(std::move(chosen), own_run);
    }
    assigners.rewind();
    bundle.transaction([&] {
      for (const auto& [name, assigner] : assigners.all) {
        // Keep the candidates' lines if --max-size dropped log pieces: they could not be assigned
        // again.
        if (cleared.insert(name.first).second && run.trimming.log_pieces == 0)
          bundle.remove_from_candidates(log_file_name(name.first));
      }
      for_each_log_line(bundle, run, [&](const LogLine& line) {
        LineAssigner* assigner = assigners.of(line);
        if (assigner == nullptr) return;
        assigner->assign(line, [&](std::int64_t candidate, auto prefix, auto text) {
          writer.add(line.source, candidate, prefix, text);
        });
      });
      writer.finish();
    });
    const std::size_t first = summaries.size();
    for (const auto& [name, assigner] : assigners.all) {
      if (summaries.size() == first || summaries.back().source != name.first)
        summaries.push_back({name.first});
      assigner.add_to(summaries.back());
    }
  }
  return summaries;
}

}  // namespace tvtriage
