// Replay on TVM's RPC servers, which needs no TVM on this machine.
#include <cstdlib>

#include "base/text.h"
#include "replay/backend.h"
#include "tuners/tvm/rpc/compatibility.h"
#include "tuners/tvm/rpc/measurement.h"
#include "tuners/tvm/rpc/servers.h"

namespace tvtriage::rpc {
namespace {

class ServerSession : public ReplaySession {
 public:
  ServerSession(Servers& servers, const ReplayJob& job, Attempt& attempt, ReplayEnvironment& now)
      : servers_(servers), job_(job), attempt_(attempt), now_(now) {
    Measurement::require_runnable(job.program);
    attempt.where = servers.choice().address.text();
    now.runs_here = false;
  }

  void take(Step step, const Deadline& deadline) override {
    is_usable_ = false;
    try {
      dispatch(step, deadline);
    } catch (const RemoteError&) {
      is_usable_ = true;
      throw;
    } catch (const ProtocolError& error) {
      throw StepFailed("the server broke the protocol: {}", error.what());
    } catch (const PeerClosed&) {
      if (server_.kind == "Python")
        attempt_.notes.emplace_back("TVM's Python server needs a restart after a crash.");
      throw;
    }
    is_usable_ = true;
  }

  std::optional<DeviceRecord> find_device(const Deadline& deadline) override {
    const Device device{job_.program.device_type, 0};
    if (device.type == kCpuDevice) return DeviceRecord();
    if (!session_->client->has_device(device, deadline)) return std::nullopt;
    return DeviceRecord(session_->client->describe(device, deadline));
  }

  void finish() override {
    if (is_usable_) measurement_->clean_up();
  }

 private:
  void dispatch(Step step, const Deadline& deadline) {
    if (step == Step::kConnect) connect();
    if (step == Step::kUpload) measurement_->upload(deadline);
    if (step == Step::kLoad) load(deadline);
    if (step == Step::kAllocate) measurement_->allocate(job_.tensors, deadline);
    if (step == Step::kRun) measurement_->run(deadline);
    if (step == Step::kCheck) measurement_->save_outputs(job_.tensors, deadline);
    if (step == Step::kTime)
      attempt_.run_seconds = measurement_->time(job_.replay_case.runner(), deadline);
  }

  void connect() {
    // Only the server can end a hung kernel. Its limit runs out after ours, which names the step.
    const StepLimits& limits = job_.limits;
    const int session_seconds = static_cast<int>(std::ceil(2 * limits.set_up + 2 * limits.run));
    session_ = servers_.open(
        {job_.replay_case.tracker_key(), limits.set_up, session_seconds, job_.on_lease});
    attempt_.where = session_->where;
    server_ = traits_of(*session_->client, Deadline(limits.set_up));
    require_compatible();
    now_.runtime = server_.text();
    now_.runtime_is_range =
        convention_of_release(job_.replay_case.program.version) == server_.convention;
    measurement_.emplace(job_.program, *session_->client);
  }

  void require_compatible() const {
    constexpr std::string_view kOtherRelease = "other-release";
    const Convention built_for = convention_of(job_.program).value_or(server_.convention);
    if (built_for == server_.convention) return;
    if (job_.replay_case.is_example) {
      throw NotRun("the server is TVM {}, and cannot call what TVM {} builds", server_.text(),
                   job_.program.version)
          .because(kOtherRelease);
    }
    throw NotRun(
        "it was built for the calling convention of TVM {}, and the server is TVM {}; pass "
        "--rebuild with --python naming a TVM like the server's",
        releases_of(built_for), releases_of(server_.convention))
        .because(kOtherRelease);
  }

  void load(const Deadline& deadline) {
    try {
      measurement_->load(deadline);
    } catch (const RemoteError& error) {
      if (cannot_link(error.what())) {
        throw NotRun(
            "the server does not link, as TVM's apps for Android and iOS do not, and {} holds only "
            "objects; pass --rebuild with --target for a library",
            job_.program.file_name);
      }
      // TVM 0.19's Python server sends no text, so only the artifact can tell what is wrong.
      const std::string machine =
          trim(error.what()).empty() ? machine_of(*session_->client, deadline) : "";
      if (!machine.empty()) attempt_.device.set_machine(machine);
      throw;
    }
  }

  // False where that may be the very failure that is looked for.
  bool cannot_link(std::string_view error) const {
    if (job_.replay_case.is_example || job_.replay_case.candidate.step == Step::kLoad) return false;
    const std::string& name = job_.program.file_name;
    return (name.ends_with(".tar") || name.ends_with(".o")) && server_.kind.empty() &&
           (contains(error, "loadfile_") || contains(error, "load_from_file.") ||
            contains(error, "Failed to load dynamic shared library"));
  }

  Servers& servers_;
  const ReplayJob& job_;
  Attempt& attempt_;
  ReplayEnvironment& now_;
  std::unique_ptr<Session> session_;
  ServerTraits server_;
  std::optional<Measurement> measurement_;
  bool is_usable_ = false;  // the server answered the last request
};

class RpcBackend : public ReplayBackend {
 public:
  explicit RpcBackend(ServerChoice choice) : servers_(std::move(choice)) {}

  std::unique_ptr<ReplaySession> open(const ReplayJob& job, Attempt& attempt,
                                      ReplayEnvironment& now) override {
    return std::make_unique<ServerSession>(servers_, job, attempt, now);
  }

  std::string tracker() const override {
    return servers_.choice().is_tracker ? servers_.choice().address.text() : "";
  }

  Json server(const ReplayCase& replay_case) const override {
    const ServerChoice& choice = servers_.choice();
    return {{"host", choice.address.host},
            {"port", std::stoi(choice.address.port)},
            {"key", servers_.key_for({replay_case.tracker_key()})},
            {"is_tracker", choice.is_tracker}};
  }

 private:
  Servers servers_;
};

std::string variable(const char* name, const char* fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

Address address_in(const ServerRequest& request) {
  if (request.server) return Address::parse(*request.server);
  if (!request.tracker.value_or("").empty()) return Address::parse(*request.tracker);
  const std::string host = variable("TVM_TRACKER_HOST");
  if (host.empty())
    throw Error(
        "name the tracker with --tracker HOST:PORT or TVM_TRACKER_HOST, or a server with --rpc");
  return Address::parse(Address{host, variable("TVM_TRACKER_PORT", "9190")}.text());
}

class RpcProtocol : public ServerProtocol {
 public:
  std::unique_ptr<ReplayBackend> make(const ServerRequest& request) const override {
    return std::make_unique<RpcBackend>(ServerChoice{.address = address_in(request),
                                                     .is_tracker = !request.server,
                                                     .key = request.key.value_or(""),
                                                     .default_key = variable("TVM_TRACKER_KEY"),
                                                     .wait_seconds = request.wait_seconds});
  }

  DevicePools pools_of(const std::string& tracker, const Deadline& deadline) const override {
    return Tracker(Address::parse(tracker), deadline).pools(deadline).by_key;
  }
};

const TunerCode<ServerProtocol, RpcProtocol> kRpcProtocol("tvm");

}  // namespace
}  // namespace tvtriage::rpc
