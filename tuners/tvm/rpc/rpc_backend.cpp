#include "replay/session_steps.h"

#include "base/text.h"

namespace tvtriage {

void SessionSteps::meet(rpc::Client& client) {
  const Deadline deadline(limits_.set_up);
  server_ = traits_of(client, deadline);
  require_compatible(program_, server_);
  const rpc::Device device{program_.device_type, 0};
  if (device.type == rpc::Device::kCpu) return;
  try {
    lacks_device_ = !client.has_device(device, deadline);
  } catch (const rpc::RemoteError&) {
    lacks_device_ = true;
  }
  if (!lacks_device_) attempt_.device = DeviceRecord(client.describe(device, deadline));
}

void SessionSteps::measure(rpc::Client& client, const Expectation* expected, StepLog& log) {
  Measurement measurement(program_, client);
  const Buffers inputs =
      expected != nullptr ? seeded_inputs(program_.arguments, expected->seed) : Buffers();
  const auto step = [&](Step name, const std::function<void(const Deadline&)>& action) {
    log.run(name, name == Step::kRun || name == Step::kTime ? limits_.run : limits_.set_up, action);
  };
  try {
    step(Step::kUpload, [&](const Deadline& deadline) { measurement.upload(deadline); });
    step(Step::kLoad, [&](const Deadline& deadline) { load(measurement, client, deadline); });
    step(Step::kAllocate, [&](const Deadline& deadline) {
      measurement.allocate(expected != nullptr ? &inputs : nullptr, deadline);
    });
    step(Step::kRun, [&](const Deadline& deadline) { measurement.run(deadline); });
    if (expected != nullptr) {
      step(Step::kCheck, [&](const Deadline& deadline) {
        compare(program_.arguments, measurement.outputs(deadline), *expected);
      });
    }
    step(Step::kTime, [&](const Deadline& deadline) {
      attempt_.run_seconds = measurement.time(case_.setting("runner"), deadline);
    });
  } catch (const rpc::RemoteError&) {
    measurement.clean_up();
    throw;
  } catch (const StepFailed&) {
    measurement.clean_up();
    throw;
  }
  measurement.clean_up();
}

void SessionSteps::load(Measurement& measurement, rpc::Client& client, const Deadline& deadline) {
  try {
    measurement.load(deadline);
  } catch (const rpc::RemoteError& error) {
    if (cannot_link(error.what())) {
      throw NotRun(
          "the server does not link, as TVM's apps for Android and iOS do not, and {} holds only "
          "objects; pass --rebuild with --target for a library",
          program_.file_name);
    }
    // TVM 0.19's Python server sends no text, so only the artifact can tell what is wrong.
    const std::string machine = trim(error.what()).empty() ? machine_of(client, deadline) : "";
    if (!machine.empty()) attempt_.device.set_machine(machine);
    throw;
  }
}

bool SessionSteps::cannot_link(std::string_view error) const {
  const bool is_unlinked =
      program_.file_name.ends_with(".tar") || program_.file_name.ends_with(".o");
  return is_unlinked && server_.kind.empty() && case_.candidate.step != Step::kLoad &&
         (contains(error, "loadfile_") || contains(error, "load_from_file.") ||
          contains(error, "Failed to load dynamic shared library"));
}

}  // namespace tvtriage
