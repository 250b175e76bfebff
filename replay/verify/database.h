// The files in which a tuner keeps its measurements, and from which it later takes the winners.
#pragma once

#include <memory>
#include <set>

#include "replay/replay_case.h"

namespace tvtriage {

// The candidates of one task that passed, the fastest first.
struct Ranking {
  struct Entry {
    std::int64_t number;
    double seconds;
  };

  std::int64_t task = 0;
  std::string name;
  std::vector<Entry> entries;
  std::string obstacle;  // why its records cannot be read
  // Of the fastest record that the tuner's database had before a captured run. 0 if it had none.
  double earlier_seconds = 0;
  std::string folder;  // of that database, if it has one
};

// Leaves equal times in their order, as the tuners do.
void sort_by_time(Ranking& ranking);
std::vector<Ranking> rankings_of(const Bundle& bundle);
// Without the tasks for which the hooks carry out `capture --check` during the run.
std::vector<Ranking> rankings_to_check_afterwards(const Bundle& bundle);

// One that was read from a folder. Any number of threads may read it.
class Database {
 public:
  virtual ~Database() = default;
  virtual std::vector<Ranking> rankings() const = 0;
  // A sentence for each line that was skipped.
  virtual std::vector<std::string> bad_lines() const = 0;
  virtual bool is_owned_by_user() const = 0;
  // `replay_case` has the candidate's task already.
  virtual void add_candidate(std::int64_t number, ReplayCase& replay_case) const = 0;
  // Its files, by name, without those candidates and without its bad lines.
  virtual FileTexts without(const std::set<std::int64_t>& numbers) const = 0;
};

// A tuner's C++ may offer this.
class DatabaseFormat {
 public:
  virtual ~DatabaseFormat() = default;
  virtual std::vector<std::string> file_names() const = 0;
  // Null if `path` is neither a folder with a database nor one of its files. Puts a run and its
  // tasks into `tasks`. Throws Error.
  virtual std::unique_ptr<Database> open(const fs::path& path, Bundle& tasks) const = 0;
  virtual bool can_hold(const Task& task) const = 0;
  // A database of the bundle's passes, other than those candidates.
  virtual FileTexts made_from(const Bundle& bundle,
                              const std::set<std::int64_t>& without) const = 0;
};

}  // namespace tvtriage
