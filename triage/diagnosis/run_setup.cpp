#include "triage/diagnosis/run_setup.h"

#include "base/hashing.h"
#include "base/text.h"
#include "triage/inspection/given_device.h"

namespace tvtriage {

RunSetup::RunSetup(const Bundle& bundle, const std::optional<Device>& given) : bundle_(bundle) {
  for (const Run& run : bundle.runs()) {
    environments_[run.id] = run.environment;
    given_[run.id] = given ? given : remembered_device(run.environment);
  }
}

const Task& RunSetup::task(std::int64_t id) {
  if (!tasks_.contains(id)) tasks_[id] = bundle_.task(id);
  return tasks_[id];
}

Device RunSetup::claimed_device(std::int64_t task_id, const DeviceRecord& record) {
  const std::string kind = task(task_id).target.kind();
  const std::optional<Device>& given = given_[task(task_id).run];
  if (given && !given->runs(kind)) {
    add_note(fmt::format("The figures for {} do not apply to the {} target, and were not used.",
                         given->name, clip(kind, 40)));
  }
  return device_of(record, kind, given ? &*given : nullptr);
}

std::uint64_t RunSetup::hash() const {
  std::uint64_t hash = 0;
  for (const auto& [run, device] : given_) {
    Json described;
    if (device) remember_device(*device, described);
    hash = combined_hash(hash, dump_json(described));
  }
  return hash;
}

}  // namespace tvtriage
