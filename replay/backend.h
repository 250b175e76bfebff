#pragma once

#include <functional>
#include <map>
#include <memory>

#include "replay/child_process.h"
#include "replay/differences.h"
#include "replay/step_limits.h"

// The ways to run a program: in the tuner's Python, on a bare driver, or on a tuner's server.
namespace tvtriage {

struct ReplayJob {
  const ReplayCase& replay_case;
  const Program& program;
  StepLimits limits;
  // With a check, the folder in which `allocate` finds the inputs and `check` leaves the outputs.
  fs::path tensors;
  // Called with the address of each server that a tracker hands out.
  std::function<void(const std::string&)> on_lease;
  bool locates = false;  // A driver then runs under a sanitizer, if there is one.

  bool checks() const { return !tensors.empty(); }
};

// Thrown by a step if there is nothing more to try, and nothing has failed.
struct NoMoreSteps {};

// One attempt at one job. Its calls throw NotRun, StepFailed, TimedOut or PeerClosed.
class ReplaySession {
 public:
  virtual ~ReplaySession() = default;

  // Those after `connect`, in order. `check` is skipped if the job has no check.
  virtual std::vector<Step> steps() const {
    return {Step::kUpload, Step::kLoad, Step::kAllocate, Step::kRun, Step::kCheck, Step::kTime};
  }
  virtual void take(Step step, const Deadline& deadline) = 0;
  // After `connect`: the device's own answers, or nothing if there is no such device.
  virtual std::optional<DeviceRecord> find_device(const Deadline& deadline) = 0;
  // The process that runs the kernel, if it is on this machine.
  virtual ChildProcess* child() { return nullptr; }
  // After the last step. It may add to the attempt's failure. Never throws.
  virtual void finish() {}
};

// Any number of threads may use one.
class ReplayBackend {
 public:
  virtual ~ReplayBackend() = default;

  // The arguments must outlive the session, which fills in the last two as it goes. What is slow
  // to start does so here, and counts against no step. Throws NotRun.
  virtual std::unique_ptr<ReplaySession> open(const ReplayJob& job, Attempt& attempt,
                                              ReplayEnvironment& now) = 0;

  // Whether it runs the device source, and so needs no artifact.
  virtual bool compiles_source() const { return false; }
  // Whether it can do the work of --locate itself.
  virtual bool finds_stray_accesses() const { return false; }
  // Of any step, unless the user gives a limit.
  virtual double least_seconds() const { return 0; }
  // The address of the tracker that hands out its servers, if it has one.
  virtual std::string tracker() const { return ""; }
  // Its `host`, `port`, `key` and `is_tracker`, for a tuner's own client. Null if it is local.
  virtual Json server(const ReplayCase& /*replay_case*/) const { return {}; }
};

// The user's --rpc, --tracker, --key and --wait.
struct ServerRequest {
  std::optional<std::string> server;
  std::optional<std::string> tracker;  // empty: from the environment
  std::optional<std::string> key;
  double wait_seconds = 0;
};

// A tuner's C++ may offer this, to replay on its own kind of server.
class ServerProtocol {
 public:
  virtual ~ServerProtocol() = default;
  // Contacts nothing yet. Throws Error if the request is not valid.
  virtual std::unique_ptr<ReplayBackend> make(const ServerRequest& request) const = 0;
  // Asks the tracker at HOST:PORT what it has, and takes no device. Throws Error.
  virtual DevicePools pools_of(const std::string& tracker, const Deadline& deadline) const = 0;
};

// What each tuner that has servers made of the request, by its id. Empty if none was named.
struct RemoteBackends {
  std::map<std::string, std::shared_ptr<ReplayBackend>> by_tuner;

  // Null if no server was named. A task with no tuner's folder gets the default tuner's servers.
  ReplayBackend* find(const Tuner* tuner) const {
    if (by_tuner.empty()) return nullptr;
    const Tuner& wanted = tuner != nullptr ? *tuner : default_tuner();
    const auto found = by_tuner.find(wanted.id);
    if (found == by_tuner.end()) throw NotRun("{} cannot run it on a server", wanted.title);
    return found->second.get();
  }
};

}  // namespace tvtriage
