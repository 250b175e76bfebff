#include "bundle/salvage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>

#include "base/error.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMostNamed = 20;
// The search gives up after this many consecutive unreadable candidates.
constexpr std::int64_t kLongestGap = 5000;

// The highest candidate number worth trying. It also depends on how many were found, so that a few
// widely spaced records cannot cause millions of look-ups and placeholders.
std::int64_t furthest_number(std::int64_t last, std::size_t found) {
  constexpr std::int64_t kNumbersPerRecord = 10;
  return kLongestGap + std::min(last, kNumbersPerRecord * static_cast<std::int64_t>(found));
}

// False if `read` throws Error.
template <typename Read>
bool can_read(Read read) {
  try {
    read();
    return true;
  } catch (const Error&) {
    return false;
  }
}

// Look-ups by number get past a bad page, at which a scan would end.
void read_candidates(const Bundle& damaged, Records& records, std::vector<std::string>& lost) {
  std::int64_t stated_last = std::numeric_limits<std::int64_t>::max();
  can_read([&] { stated_last = damaged.last_number(); });
  std::int64_t last = 0;
  for (std::int64_t id = 1;
       id <= std::min(stated_last, furthest_number(last, records.candidates.size())); ++id) {
    if (can_read([&] { records.candidates.push_back(damaged.candidate(id)); })) last = id;
  }
  if (stated_last > last)
    lost.push_back(last == 0 ? "all candidates" : fmt::format("any candidates after {}", last));
}

void read_tasks(const Bundle& damaged, Records& records) {
  if (can_read([&] {
        for (const auto& [id, task] : damaged.tasks()) records.tasks.push_back(task);
      }))
    return;
  std::set<std::int64_t> wanted;
  for (const Candidate& candidate : records.candidates) wanted.insert(candidate.task);
  for (const std::int64_t id : wanted) can_read([&] { records.tasks.push_back(damaged.task(id)); });
}

}  // namespace

void store_salvaged(Records records, const std::set<std::string>& intact_hashes,
                    std::vector<std::string> lost, Bundle& bundle) {
  const auto drop_lost_files = [&](std::string_view folder, std::int64_t id, Files& files) {
    std::erase_if(files, [&](const auto& file) {
      if (intact_hashes.contains(file.second.sha256)) return false;
      lost.push_back(fmt::format("{}/{}/{}", folder, id, file.first));
      return true;
    });
  };
  std::set<std::int64_t> wanted_tasks;
  std::int64_t last = 0;
  std::size_t found = 0;
  for (const Candidate& candidate : records.candidates) {
    wanted_tasks.insert(candidate.task);
    if (candidate.number - 1 > last) {
      lost.push_back(fmt::format("candidates {} to {}", last + 1, candidate.number - 1));
      if (candidate.number <= furthest_number(last, found)) {
        while (++last < candidate.number)
          bundle.put(Candidate{.number = last, .task = candidate.task});
      }
    }
    last = candidate.number;
    ++found;
  }
  if (records.runs.empty()) {
    records.runs.emplace_back();
    lost.emplace_back("the record of the run");
  }
  for (const Task& task : records.tasks) wanted_tasks.erase(task.id);
  for (const std::int64_t id : wanted_tasks) {
    records.tasks.push_back({.id = id, .run = records.runs.front().id, .name = "lost"});
    lost.push_back(fmt::format("task {}", id));
  }
  for (Task& task : records.tasks) {
    drop_lost_files("tasks", task.id, task.files);
    bundle.put(task);
  }
  for (Candidate& candidate : records.candidates) {
    drop_lost_files("candidates", candidate.number, candidate.files);
    bundle.put(candidate);
  }
  for (Run& run : records.runs) drop_lost_files("runs", run.id, run.files);
  const std::size_t unnamed = lost.size() - std::min(lost.size(), kMostNamed);
  lost.resize(lost.size() - unnamed);
  if (!lost.empty()) {
    records.runs.front().gaps.push_back(
        fmt::format("{}{}{}.", kLostToDamage, fmt::join(lost, ", "),
                    unnamed > 0 ? fmt::format(" and {} more", unnamed) : ""));
  }
  for (Run& run : records.runs) {
    run.spool.path.clear();
    bundle.put(run);
  }
}

Bundle salvage(const Bundle& damaged) {
  Records records;
  std::vector<std::string> lost;
  can_read([&] { records.runs = damaged.runs(); });
  read_candidates(damaged, records, lost);
  read_tasks(damaged, records);
  if (records.runs.empty() && records.candidates.empty())
    throw Error("{}: cut off or damaged, and no record of it can be read; copy it again",
                damaged.label());

  Bundle bundle = Bundle::create_temporary(damaged.label());
  std::set<std::string> intact;
  const auto copy = [&](const Files& files) {
    for (const auto& [name, file] : files) {
      try {
        if (!intact.contains(file.sha256))
          intact.insert(bundle.put_file(damaged.read(file)).sha256);
      } catch (const Damaged&) {
        continue;
      }
    }
  };
  bundle.transaction([&] {
    for (const Run& run : records.runs) copy(run.files);
    for (const Task& task : records.tasks) copy(task.files);
    for (const Candidate& candidate : records.candidates) copy(candidate.files);
    store_salvaged(std::move(records), intact, std::move(lost), bundle);
  });
  return bundle;
}

}  // namespace tvtriage
