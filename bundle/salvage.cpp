#include "bundle/salvage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>

#include "base/error.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMostNamed = 20;
// A longer run of lost candidates gets no placeholders.
constexpr std::int64_t kLongestGap = 5000;

// The highest number that may get a placeholder. It also depends on how many were found, so that a
// few widely spaced records cannot cause millions of them.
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

void read_candidates(const Bundle& damaged, Records& records, std::vector<std::string>& lost) {
  std::vector<std::int64_t> numbers;
  damaged.for_each_record(1, damaged.last_number(), [&](std::int64_t number, std::string_view) {
    numbers.push_back(number);
  });
  for (const std::int64_t number : numbers)
    can_read([&] { records.candidates.push_back(damaged.candidate(number)); });
  lost.push_back(records.candidates.empty()
                     ? "all candidates"
                     : fmt::format("any candidates after {}", records.candidates.back().number));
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
  for (const Candidate& candidate : records.candidates) {
    const bool lacks_error = candidate.outcome == Outcome::kFailed && !candidate.like &&
                             !candidate.worker.known() &&
                             !candidate.files.contains(file_name::kError);
    if (lacks_error) lost.push_back(fmt::format("the error of candidate {}", candidate.number));
  }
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
