#pragma once

#include <map>
#include <set>
#include <string>

#include "bundle/bundle.h"
#include "triage/inspection/device.h"

namespace tvtriage {

// A bundle's tasks and the machines that they ran on, each read once.
class RunSetup {
 public:
  // `given` is the user's --device, in place of any that a run remembers.
  RunSetup(const Bundle& bundle, const std::optional<Device>& given);

  const Task& task(std::int64_t id);
  // The limits that the record, the user or the built-in table states. A pass may disprove them.
  Device claimed_device(std::int64_t task, const DeviceRecord& record);
  // What `uname -m` printed where the tuner ran.
  std::string host_machine(std::int64_t task_id) {
    return text_member(member(environment(task(task_id).run), "host"), "machine");
  }
  const Json& environment(std::int64_t run) { return environments_[run]; }
  // Says why some figures were not used.
  void add_note(std::string note) { notes_.insert(std::move(note)); }
  const std::set<std::string>& notes() const { return notes_; }

  // Of all that `claimed_device` depends on besides the records.
  std::uint64_t hash() const;

 private:
  const Bundle& bundle_;
  std::map<std::int64_t, Task> tasks_;
  std::map<std::int64_t, Json> environments_;            // by run
  std::map<std::int64_t, std::optional<Device>> given_;  // by run
  std::set<std::string> notes_;
};

}  // namespace tvtriage
