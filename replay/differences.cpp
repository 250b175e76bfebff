#include "replay/differences.h"

#include <cstdlib>
#include <mutex>

#include "base/host.h"

namespace tvtriage {
namespace {

std::string version_of(const std::string& tool) {
  static std::mutex mutex;
  static std::map<std::string, std::string> known;
  const std::lock_guard lock(mutex);
  if (!known.contains(tool))
    known[tool] = text_member(compiler_versions({{"tool", tool}})["tool"], "version");
  return known[tool];
}

std::string device_text(const Json& device, const Json* host, const std::string& address) {
  if (device.contains("device_name")) return text_member(device, "device_name");
  if (host == nullptr) return address.empty() ? "" : "the server at " + address;
  if (host->empty()) return "";
  return fmt::format("{} ({}, {})", text_member(*host, "name"), text_member(*host, "machine"),
                     text_member(*host, "cpu", "unknown CPU"));
}

std::string driver_text(const Json& device, const Json* drivers) {
  if (device.contains("driver_version")) return plain_text(device["driver_version"]);
  return drivers == nullptr || drivers->empty() ? "" : plain_text(drivers->front());
}

class RunComparison {
 public:
  RunComparison(const ReplayCase& replay_case, const Attempt& attempt, const ReplayEnvironment& now)
      : case_(replay_case),
        attempt_(attempt),
        now_(now),
        ran_at_home_(replay_case.candidate.device.json().contains("host")),
        reached_device_(now.builder.empty() || !now.runtime.empty() || !attempt.driver.empty()) {}

  std::vector<Difference> take() {
    const std::string tvm = text_member(case_.task.settings.json(), "tvm_version");
    if (!now_.builder.empty()) add("TVM", tvm, now_.builder);
    if (!now_.runtime.empty() && now_.runtime != now_.builder)
      add(now_.builder.empty() ? "TVM" : "TVM's runtime", tvm, now_.runtime);
    if (now_.runtime_is_range) found_.back().is_certain = false;
    if (!attempt_.driver.empty() && now_.builder.empty()) add("TVM", tvm, "none");
    if (!now_.target.is_null() && !is_same_target()) {
      add("target", dump_json(case_.task.target), dump_json(now_.target));
    }
    if (reached_device_) compare_devices();
    compare_toolchains();
    return std::move(found_);
  }

 private:
  void add(std::string what, std::string recorded, std::string now) {
    const bool is_certain = !recorded.empty() && !now.empty();
    if (!is_certain || recorded != now)
      found_.push_back({std::move(what), std::move(recorded), std::move(now), is_certain});
  }

  // In any order of keys.
  bool is_same_target() const {
    return nlohmann::json(now_.target) == nlohmann::json(case_.task.target.json());
  }

  void compare_devices() {
    const Json& then = case_.candidate.device.json();
    static const Json host = describe_host();
    const Json drivers = now_.runs_here ? driver_versions() : Json();
    add("device",
        device_text(then, ran_at_home_ ? &member(case_.environment, "host") : nullptr,
                    text_member(then, "address")),
        device_text(attempt_.device.json(), now_.runs_here ? &host : nullptr, attempt_.where));
    for (const char* limit : {"max_shared_memory_per_block", "max_threads_per_block"}) {
      if (then.contains(limit) && attempt_.device.json().contains(limit))
        add(limit, dump_json(then[limit]), dump_json(attempt_.device.json()[limit]));
    }
    if (case_.task.device_type == 1 && !attempt_.device.json().contains("device_name")) return;
    add("driver", driver_text(then, ran_at_home_ ? &member(case_.environment, "drivers") : nullptr),
        driver_text(attempt_.device.json(), now_.runs_here ? &drivers : nullptr));
  }

  void compare_toolchains() {
    const Json& compilers = member(case_.environment, "compilers");
    const auto recorded = [&](const char* role) {
      return text_member(member(compilers, role), "version");
    };
    if (!now_.llvm.empty()) {
      const Json& llvm = member(member(case_.environment, "tvm"), "llvm");
      add("LLVM", llvm.is_null() ? "" : dump_json(llvm), now_.llvm);
    }
    if (!now_.nvcc.empty()) add("nvcc", recorded("nvcc"), now_.nvcc);
    if (!now_.builder.empty()) {
      if (case_.task.target.kind() == "cuda" && now_.nvcc.empty())
        add("nvcc", recorded("nvcc"), version_of("nvcc"));
      if (const char* ndk = std::getenv("TVM_NDK_CC")) add("NDK", recorded("ndk"), version_of(ndk));
    }
    if (!attempt_.driver.empty() || !reached_device_) return;
    // A .tar is linked where it is loaded.
    if (!case_.program.file_name.ends_with(".tar") && now_.builder.empty()) return;
    const char* compiler = std::getenv("CXX") != nullptr ? std::getenv("CXX") : std::getenv("CC");
    add("toolchain", ran_at_home_ ? recorded("host") : "",
        now_.runs_here ? version_of(compiler != nullptr ? compiler : "g++") : "");
  }

  const ReplayCase& case_;
  const Attempt& attempt_;
  const ReplayEnvironment& now_;
  bool ran_at_home_;
  bool reached_device_;
  std::vector<Difference> found_;
};

}  // namespace

std::vector<Difference> differences_from_run(const ReplayCase& replay_case, const Attempt& attempt,
                                             const ReplayEnvironment& now) {
  return RunComparison(replay_case, attempt, now).take();
}

}  // namespace tvtriage
