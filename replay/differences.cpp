#include "replay/differences.h"

#include <cctype>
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

// `host` and `drivers` are null unless the kernel ran on the machine that they describe.
std::string device_text(const DeviceRecord& device, const Json* host, const std::string& address) {
  if (!device.name().empty()) return device.name();
  if (host == nullptr) return address.empty() ? "" : "the server at " + address;
  if (host->empty()) return "";
  return fmt::format("{} ({}, {})", text_member(*host, "name"), text_member(*host, "machine"),
                     text_member(*host, "cpu", "unknown CPU"));
}

std::string driver_text(const DeviceRecord& device, const Json* drivers) {
  const Json& own = member(device.json(), "driver_version");
  if (!own.is_null()) return plain_text(own);
  return drivers == nullptr || drivers->empty() ? "" : plain_text(drivers->front());
}

class RunComparison {
 public:
  RunComparison(const ReplayCase& replay_case, const Attempt& attempt, const ReplayEnvironment& now)
      : case_(replay_case),
        attempt_(attempt),
        now_(now),
        measured_locally_(!replay_case.candidate.device.host().empty()),
        reached_device_(now.builder.empty() || !now.runtime.empty() || !attempt.driver.empty()) {}

  std::vector<Difference> take() {
    compare_tuners();
    // The order of keys does not count.
    if (now_.target &&
        nlohmann::json(now_.target->json()) != nlohmann::json(case_.task.target.json()))
      add("target", dump_json(case_.task.target), dump_json(*now_.target));
    if (reached_device_) compare_devices();
    if (!now_.nvcc.empty()) add("nvcc", recorded_compiler("nvcc"), now_.nvcc);
    if (!now_.builder.empty()) compare_compilers();
    if (attempt_.driver.empty() && reached_device_) compare_linkers();
    if (now_.variables) compare_variables();
    return std::move(found_);
  }

 private:
  void add(std::string what, std::string recorded, std::string now) {
    const bool is_certain = !recorded.empty() && !now.empty();
    if (!is_certain || recorded != now)
      found_.push_back({std::move(what), std::move(recorded), std::move(now), is_certain});
  }

  std::string recorded_compiler(std::string_view role) const {
    return text_member(member(member(case_.environment, "compilers"), role), "version");
  }

  void compare_tuners() {
    // The servers of a task with no tuner's folder are the default tuner's.
    if (case_.tuner == nullptr && now_.runs_here) return;
    const std::string& title = (case_.tuner != nullptr ? *case_.tuner : default_tuner()).title;
    const std::string& recorded = case_.program.version;
    if (!now_.builder.empty()) add(title, recorded, now_.builder);
    if (!now_.runtime.empty() && now_.runtime != now_.builder)
      add(now_.builder.empty() ? title : title + "'s runtime", recorded, now_.runtime);
    if (now_.runtime_is_range) found_.back().is_certain = false;
    if (!attempt_.driver.empty() && now_.builder.empty()) add(title, recorded, "none");
  }

  void compare_devices() {
    const DeviceRecord& then = case_.candidate.device;
    const DeviceRecord& device = attempt_.device;
    const auto of_run = [&](std::string_view key) {
      return measured_locally_ ? &member(case_.environment, key) : nullptr;
    };
    static const Json host = describe_host();
    add("device", device_text(then, of_run("host"), then.address()),
        device_text(device, now_.runs_here ? &host : nullptr, attempt_.where));
    for (const auto& [name, limit] :
         {std::pair("max_shared_memory_per_block", &DeviceRecord::max_shared_bytes),
          std::pair("max_threads_per_block", &DeviceRecord::max_threads)}) {
      const Amount before = (then.*limit)();
      const Amount after = (device.*limit)();
      if (before && after) add(name, std::to_string(*before), std::to_string(*after));
    }
    if (case_.task.device_type == kCpuDevice && device.name().empty()) return;
    const Json drivers = now_.runs_here ? driver_versions() : Json();
    add("driver", driver_text(then, of_run("drivers")),
        driver_text(device, now_.runs_here ? &drivers : nullptr));
  }

  void compare_compilers() {
    if (!now_.llvm.empty()) {
      const Json& llvm = member(member(case_.environment, case_.tuner->module), "llvm");
      add("LLVM", llvm.is_null() ? "" : plain_text(llvm), now_.llvm);
    }
    if (case_.task.target.kind() == "cuda" && now_.nvcc.empty())
      add("nvcc", recorded_compiler("nvcc"), version_of("nvcc"));
    for (const auto& compiler : member(case_.tuner->manifest, "compilers").items()) {
      const char* path = std::getenv(plain_text(compiler.value()).c_str());
      if (path == nullptr) continue;
      std::string name = compiler.key();
      for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
      add(name, recorded_compiler(compiler.key()), version_of(path));
    }
  }

  void compare_variables() {
    const Settings& settings = case_.task.settings;
    if (settings.python().empty()) return;  // nothing was recorded of its Python
    for (const Json& listed : member(case_.tuner->manifest, "variables")) {
      const std::string name = plain_text(listed);
      const char* own = std::getenv(name.c_str());
      const auto given = now_.variables->find(name);
      const std::string then = text_member(settings.variables(), name);
      const std::string now = given != now_.variables->end() ? given->second
                              : own != nullptr               ? own
                                                             : "";
      if (then != now) add(name, then.empty() ? "not set" : then, now.empty() ? "not set" : now);
    }
    const std::string folder = text_member(settings.json(), "temporary_folder");
    const char* own = std::getenv("TMPDIR");
    if (!folder.empty())
      add("temporary folder", folder, own != nullptr && *own != '\0' ? own : "/tmp");
  }

  // A .tar is linked where it is loaded.
  void compare_linkers() {
    if (!case_.program.file_name.ends_with(".tar") && now_.builder.empty()) return;
    const char* compiler = std::getenv("CXX") != nullptr ? std::getenv("CXX") : std::getenv("CC");
    add("toolchain", measured_locally_ ? recorded_compiler("host") : "",
        now_.runs_here ? version_of(compiler != nullptr ? compiler : "g++") : "");
  }

  const ReplayCase& case_;
  const Attempt& attempt_;
  const ReplayEnvironment& now_;
  bool measured_locally_;
  bool reached_device_;
  std::vector<Difference> found_;
};

}  // namespace

std::vector<Difference> differences_from_run(const ReplayCase& replay_case, const Attempt& attempt,
                                             const ReplayEnvironment& now) {
  return RunComparison(replay_case, attempt, now).take();
}

}  // namespace tvtriage
