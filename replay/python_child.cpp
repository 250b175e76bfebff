#include "replay/python_child.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <mutex>

#include "base/text.h"
#include "triage/inspection/artifact.h"

namespace tvtriage {
namespace {

constexpr double kStartSeconds = 120;

bool has_module(const std::string& python, const std::string& module) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, bool> known;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = known.try_emplace({python, module});
  // The current folder is taken off the path: a checkout of that name there is no package.
  const std::string check =
      "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u;"
      "sys.exit(not getattr(u.find_spec(sys.argv[1]), 'origin', None))";
  if (is_new) entry->second = output_of({python, "-c", check, module}, 30).has_value();
  return entry->second;
}

std::string find_python(const PythonChoice& choice, const Tuner& tuner, const Task& task) {
  std::vector<std::string> pythons = {"python3", "python"};
  // The point of a rebuild may be the release that the user now has on the path.
  const bool prefers_recorded = choice.own_capture && (!choice.rebuild || choice.keeps_python);
  if (const std::string recorded = task.settings.python(); !recorded.empty())
    pythons.insert(prefers_recorded ? pythons.begin() : pythons.end(), recorded);
  if (!choice.python.empty()) pythons = {choice.python};
  for (const std::string& python : pythons) {
    if (has_module(python, tuner.module)) return python;
  }
  if (std::error_code ignored; contains(choice.python, "/") && !fs::exists(choice.python, ignored))
    throw NotRun("--python: there is no file {}", choice.python);
  throw NotRun(
      "found no Python with {} (tried {}); activate its environment, pass --python, or put the "
      "folder that holds `{}` on PYTHONPATH",
      tuner.title, fmt::join(pythons, ", "), tuner.module);
}

const Tuner& tuner_with_adapter(const ReplayCase& replay_case) {
  if (replay_case.tuner != nullptr && replay_case.tuner->has_adapter()) return *replay_case.tuner;
  const std::string& name = replay_case.task.tuner;
  throw NotRun(
      "{} has no adapter to build or run it with; --tuners adds a folder that has one, and "
      "--opencl and --cuda need none",
      name.empty() ? "its task names no tuner, and so" : fmt::format("the tuner '{}'", name));
}

Program program_in(const Json& json) {
  const fs::path artifact = text_member(json, "artifact");
  Program program{.file_name = artifact.filename(),
                  .entry = text_member(json, "entry"),
                  .device_type = static_cast<int>(number_member(json, "device_type", 1)),
                  .target = Target(member(json, "target")),
                  .launches = Launches(member(json, "launches")),
                  .version = text_member(json, "version")};
  try {
    program.artifact = read_file(artifact, kMaxArtifactSize);
    member(json, "arguments").get_to(program.arguments);
    member(json, "sources").get_to(program.sources);
  } catch (const std::exception& error) {
    throw NotRun("cannot read what was built: {}", error.what());
  }
  return program;
}

PythonReply reply_in(const Json& json) {
  if (member(json, "bad_target").is_string())
    throw Error("--target: {}", clip(text_member(json, "bad_target"), 400));
  PythonReply reply{json.get<ChildStatus>()};
  reply.version = text_member(json, "version");
  reply.llvm = text_member(json, "llvm");
  reply.form = text_member(json, "form");
  reply.doubt = text_member(json, "doubt");
  reply.detail = text_member(json, "detail");
  reply.has_no_more_steps = member(json, "has_no_more_steps") == true;
  reply.facts = member(json, "facts");
  if (member(json, "target").is_object()) reply.target = Target(json["target"]);
  if (member(json, "device").is_object()) reply.device = DeviceRecord(json["device"]);
  if (member(json, "program").is_object()) reply.program = program_in(json["program"]);
  for (const Json& each : member(json, "seconds")) {
    if (each.is_number()) reply.seconds.push_back(each);
  }
  return reply;
}

}  // namespace

PythonChild::PythonChild(const PythonChoice& choice, const ReplayCase& replay_case,
                         const Program& program)
    : tuner_(tuner_with_adapter(replay_case)),
      choice_(choice),
      python_(find_python(choice, tuner_, replay_case.task)) {
  const Settings& settings = replay_case.task.settings;
  const Json& locating = member(tuner_.manifest, "locating_variables");
  variables_ = choice.variables;
  for (const auto& variable : settings.variables().items()) {
    // One that is set wins, so that the user can try a fix.
    const std::string& name = variable.key();
    if (std::getenv(name.c_str()) != nullptr || variables_.contains(name)) continue;
    // Another Python must not be sent to the run's copy of the tuner.
    const bool locates_tuner =
        name == "PYTHONPATH" || std::count(locating.begin(), locating.end(), Json(name)) > 0;
    const bool is_used = choice.own_capture && (!locates_tuner || python_ == settings.python());
    if (is_used) variables_[name] = plain_text(variable.value());
    notes_.push_back(fmt::format("{} is not set here; the run's value {}: {}", name,
                                 is_used ? "is used" : "was", plain_text(variable.value())));
  }
  const fs::path& folder = process_.folder();
  write_files(python_for_replay(tuner_), folder / "python");
  process_.start({python_, "-u", folder / "python/replay_child.py", folder}, variables_);
  hand_over(replay_case, program);
}

void PythonChild::hand_over(const ReplayCase& replay_case, const Program& program) {
  const fs::path files = process_.folder() / "files";
  fs::remove_all(files);
  write_files(replay_case.files, files);
  fs::path artifact;
  if (!program.file_name.empty()) {
    write_files({{program.file_name, program.artifact}}, files / "program");
    artifact = files / "program" / program.file_name;
  }
  const Json described = {{"artifact", artifact.native()},  {"entry", program.entry},
                          {"arguments", program.arguments}, {"device_type", program.device_type},
                          {"target", program.target},       {"launches", program.launches},
                          {"version", program.version}};
  ask_or_not_run("take_case", kStartSeconds,
                 {{"tuner", tuner_.id},
                  {"task", replay_case.task},
                  {"program", described},
                  {"target", choice_.target},
                  {"rebuild", choice_.rebuild},
                  {"resample", choice_.resample}});
}

PythonReply PythonChild::prepare(Step step) {
  PythonReply reply = ask_or_not_run("prepare", kStartSeconds, {{"step", name_of(step)}});
  reply.notes.insert(reply.notes.begin(), notes_.begin(), notes_.end());
  return reply;
}

PythonReply PythonChild::ask(std::string_view method, const Deadline& deadline, Json arguments) {
  arguments["do"] = method;
  process_.send(arguments, deadline);
  PythonReply reply = reply_in(process_.receive(deadline));
  reply.raise();
  return reply;
}

PythonReply PythonChild::ask_or_not_run(std::string_view method, double seconds, Json arguments) {
  try {
    return ask(method, Deadline(seconds), std::move(arguments));
  } catch (const StepFailed& error) {
    throw NotRun("{}: {}", python_, clip(error.what(), 1500));
  } catch (const PeerClosed&) {
    throw NotRun("{} {} while starting {}", python_, describe(process_.ending()), tuner_.title);
  } catch (const TimedOut&) {
    throw NotRun("{} did not start {} within {} s", python_, tuner_.title, seconds);
  }
}

std::string PythonChild::where(const std::string& version) const {
  return fmt::format("this machine, with {} {} ({})", tuner_.title, version, python_);
}

}  // namespace tvtriage
