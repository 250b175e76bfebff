#include "capture/event.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::array<std::string_view, 16> kEventKinds = {
    "environment", "error", "gap",    "task", "settings",   "candidate", "step",  "detail",
    "result",      "batch", "upload", "job",  "load-error", "uncaught",  "blame", "wait"};

// DLPack's DLDeviceType, by number.
constexpr std::array<std::string_view, 19> kDeviceTypes = {
    "",       "cpu",    "cuda",    "cuda_host", "opencl",    "",        "",
    "vulkan", "metal",  "vpi",     "rocm",      "rocm_host", "ext_dev", "cuda_managed",
    "oneapi", "webgpu", "hexagon", "maia",      "trn"};

int device_type_of(const Json& value) {
  if (!value.is_string()) return value.get<int>();
  const std::string name = value;
  const auto* found = std::find(kDeviceTypes.begin(), kDeviceTypes.end(), name);
  if (!name.empty() && found != kDeviceTypes.end())
    return static_cast<int>(found - kDeviceTypes.begin());
  return parse_json(name).get<int>();
}

class EventParser {
 public:
  explicit EventParser(Json json) : json_(std::move(json)) {}

  Event parse() {
    using enum Event::Kind;
    const std::string kind = text_member(json_, "event");
    const auto* found = std::find(kEventKinds.begin(), kEventKinds.end(), kind);
    if (found == kEventKinds.end()) throw BadEvent("unknown kind '{}'", clip(kind, 40));
    event_.kind = static_cast<Event::Kind>(found - kEventKinds.begin());
    event_.time = number_member(json_, "time", 0);
    const auto is = [&](auto... kinds) { return ((event_.kind == kinds) || ...); };
    if (is(kTask, kSettings, kCandidate, kUpload)) event_.task_key = key("task_key");
    if (is(kCandidate, kUpload, kStep, kDetail, kJob, kResult, kBlame)) read_details();
    if (is(kStep, kDetail, kWait)) read_process();
    if (is(kWait)) read_wait();
    if (is(kTask)) read_task();
    if (is(kTask, kSettings)) read("settings", event_.task.settings);
    if (is(kError, kJob, kResult)) read_worker();
    if (!is(kEnvironment, kGap, kSettings, kBatch)) read_files();
    if (is(kError, kLoadError, kUncaught) && event_.error() == nullptr)
      throw BadEvent("it has no error.txt");
    if (is(kGap, kLoadError)) event_.text = text_member(json_, is(kGap) ? "text" : "sha256");
    if (is(kEnvironment)) read_environment();
    if (is(kBatch)) {
      for (const Json& each : member(json_, "candidates")) event_.batch.push_back(plain_text(each));
    }
    return std::move(event_);
  }

 private:
  std::string key(std::string_view name) const {
    const Json& value = member(json_, name);
    if (!value.is_string() && !value.is_number()) throw BadEvent("it has no '{}'", name);
    return plain_text(value);
  }

  template <typename Use>
  void if_given(std::string_view name, Use use) {
    try {
      if (const Json& value = member(json_, name); !value.is_null()) use(value);
    } catch (const std::exception&) {
      event_.unusable_keys.emplace_back(name);
    }
  }

  template <typename Type>
  void read(std::string_view name, Type& field) {
    if_given(name, [&](const Json& value) { field = value.get<Type>(); });
  }

  template <typename Type>
  void read(std::string_view name, std::optional<Type>& field) {
    if_given(name, [&](const Json& value) { field = value.get<Type>(); });
  }

  void read_task() {
    read("name", event_.task.name);
    read("tuner", event_.task.tuner);
    read("target", event_.task.target);
    if_given("device_type",
             [&](const Json& value) { event_.task.device_type = device_type_of(value); });
  }

  void read_details() {
    event_.candidate = key("candidate");
    CandidateDetails& details = event_.details;
    if (event_.kind == Event::Kind::kStep) {
      details.step = step_named(key("step"));
    } else {
      if_given("step", [&](const Json& name) { details.step = step_named(plain_text(name)); });
    }
    read("trial", details.trial);
    read("decisions", details.decisions);
    read("arguments", details.arguments);
    read("entry", details.entry);
    read("launches", details.launches);
    read("run_seconds", details.run_seconds);
    read("device", details.device);
    if_given("session", [&](const Json& value) {
      value.get<Session>();  // throws if it is not valid
      details.session = value;
    });
  }

  void read_process() {
    read("process", event_.process);
    read("in_worker", event_.in_worker);
    read("limit_seconds", event_.limit_seconds);
  }

  void read_wait() {
    event_.candidate = text_member(json_, "candidate");
    event_.wait = {key("wait"), text_member(json_, "tracker"), text_member(json_, "device_key"),
                   member(json_, "over") == true, member(json_, "granted") == true};
  }

  // Python gives a death by signal as the signal's negative.
  void read_worker() {
    if (const Json& code = member(json_, "return_code"); code.is_number_integer()) {
      const int value = std::clamp(code.get<int>(), -255, 255);
      event_.worker =
          process_end_of(value < 0 ? ExitStatus{.signal = -value} : ExitStatus{.code = value});
    }
    read("timeout_seconds", event_.worker.timeout_seconds);
  }

  void read_files() {
    for (const auto& [name, value] : member(json_, "files").items()) {
      if (!is_safe_file_name(name)) throw BadEvent("a file's name leaves its folder");
      if (!value.is_string() && !value.contains("path"))
        throw BadEvent("a file has neither text nor a path");
      event_.files.push_back({name,
                              value.is_string() ? plain_text(value) : text_member(value, "path"),
                              !value.is_string()});
    }
  }

  void read_environment() {
    event_.environment = member(json_, "environment");
    if (!event_.environment.is_object()) throw BadEvent("it has no 'environment'");
    event_.compilers = member(json_, "compilers");
    event_.is_tuning = member(json_, "tuning") == true;
  }

  const Json json_;
  Event event_;
};

}  // namespace

const EventFile* Event::error() const {
  const auto found = std::find_if(files.begin(), files.end(), [](const EventFile& file) {
    return file.name == file_name::kError;
  });
  return found == files.end() ? nullptr : &*found;
}

Event parse_event(std::string_view line) {
  try {
    return EventParser(parse_json(line)).parse();
  } catch (const std::exception& error) {
    throw BadEvent("{}", error.what());
  }
}

}  // namespace tvtriage
