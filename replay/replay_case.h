#pragma once

#include <string>
#include <vector>

#include "bundle/bundle.h"
#include "python/python_files.h"

namespace tvtriage {

constexpr int kCpuDevice = 1;  // DLPack's number

// Code that can be run: the stored one, or a new build.
struct Program {
  std::string file_name;  // empty if there is no artifact
  std::string artifact;
  std::string entry;  // empty: the tuner's usual one
  std::vector<Argument> arguments;
  int device_type = kCpuDevice;
  Target target;
  Launches launches;
  FileTexts sources;    // by their names in a bundle
  std::string version;  // of the tuner that built it
};

// All that replay needs of one candidate, in memory, since a bundle serves one thread.
struct ReplayCase {
  const Tuner* tuner = nullptr;  // null if no folder claims it
  Task task;
  Candidate candidate;
  Json environment = Json::object();  // its run's
  FileTexts files;                    // its code: "task/workload.py", "candidate/ir.py"
  Program program;
  bool was_wrong = false;   // so that only a check can show its failure again
  bool is_example = false;  // doctor's own kernel, which is from no run

  const Json& runner() const { return member(task.settings.json(), "runner"); }
  std::string tracker_key() const;
  bool is_from_source() const { return tuner != nullptr && tuner->replays_from_source; }
};

// A candidate that has only its `task` set gives a case from which to sample new ones.
ReplayCase load_replay_case(const Bundle& bundle, Candidate of_task);

// The task's tuner, or else the one whose artifact or files the candidate plainly has, or null.
const Tuner* replaying_tuner(const Bundle& bundle, const Task& task, const Candidate& candidate);
// The release of `tuner` that the task recorded. Empty if it has none.
std::string recorded_version(const Tuner& tuner, const Task& task);

// False if an export left its files out. Replay then runs nothing.
bool has_code(const Candidate& candidate);

}  // namespace tvtriage
