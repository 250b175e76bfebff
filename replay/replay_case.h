#pragma once

#include <map>
#include <string>
#include <vector>

#include "bundle/bundle.h"

namespace tvtriage {

// Code that can be run: the stored one, or a new build.
struct Program {
  std::string file_name;  // empty if there is no artifact
  std::string artifact;
  std::string entry;  // empty: TVM's usual one
  std::vector<Argument> arguments;
  int device_type = 1;
  Json target = Json::object();
  Json launches = Json::array();
  std::map<std::string, std::string> sources;  // by their names in a bundle
  std::string tvm_version;                     // that built it
};

// All that replay needs of one candidate, in memory, since a bundle serves one thread.
struct ReplayCase {
  Task task;
  Candidate candidate;
  Json environment = Json::object();         // its run's
  std::map<std::string, std::string> forms;  // "task/workload.json", "candidate/ir.py"
  Program program;
  bool was_wrong = false;  // in an earlier replay, so that only a check can show it again

  const Json& setting(std::string_view name) const { return member(task.settings.json(), name); }
  std::string tracker_key() const;
};

ReplayCase load_replay_case(const Bundle& bundle, std::int64_t number);

// False if an export left its files out. Replay then runs nothing.
bool has_code(const Candidate& candidate);

}  // namespace tvtriage
