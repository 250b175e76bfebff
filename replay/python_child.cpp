#include "replay/python_child.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <mutex>

#include "base/text.h"
#include "replay/step_log.h"
#include "triage/inspection/artifact.h"

namespace tvtriage {
namespace {

constexpr double kStartSeconds = 120;

bool has_tvm(const std::string& python) {
  static std::mutex mutex;
  static std::map<std::string, bool> known;
  const std::lock_guard lock(mutex);
  if (known.contains(python)) return known[python];
  // The current folder is taken off the path: a checkout named "tvm" there is no package.
  const std::string check =
      "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u;"
      "sys.exit(not getattr(u.find_spec('tvm'), 'origin', None))";
  return known[python] = output_of({python, "-c", check}, 30).has_value();
}

}  // namespace

std::string find_python(const TvmChoice& choice, const ReplayCase& replay_case) {
  std::vector<std::string> choices = {"python3", "python"};
  // A rebuild is with the TVM that the user has at hand, which may be the point of it.
  const bool prefers_recorded = choice.own_capture && !choice.rebuild;
  if (const std::string recorded = replay_case.task.settings.python(); !recorded.empty())
    choices.insert(prefers_recorded ? choices.begin() : choices.end(), recorded);
  if (!choice.python.empty()) choices = {choice.python};
  const auto found = std::find_if(choices.begin(), choices.end(), has_tvm);
  if (found != choices.end()) return *found;
  throw NotRun("found no Python with TVM (tried {}); activate its environment, or pass --python",
               fmt::join(choices, ", "));
}

LocalTvm::LocalTvm(const TvmChoice& choice, const ReplayCase& replay_case, Json request)
    : python_(find_python(choice, replay_case)) {
  for (const auto& variable : replay_case.setting("variables").items()) {
    // One that is set wins, so that the user can try a fix.
    const std::string& name = variable.key();
    if (std::getenv(name.c_str()) != nullptr) continue;
    const bool picks_tvm = name == "PYTHONPATH" || name == "TVM_LIBRARY_PATH" || name == "TVM_HOME";
    const bool is_used =
        choice.own_capture && (!picks_tvm || python_ == replay_case.task.settings.python());
    if (is_used) variables_[name] = plain_text(variable.value());
    notes_.push_back(fmt::format("{} is not set here; the run's value {}: {}", name,
                                 is_used ? "is used" : "was", plain_text(variable.value())));
  }
  variables_["TOPHUB_LOCATION"] = "NONE";  // or AutoTVM would download its tuning logs
  request.update({{"task", replay_case.task},
                  {"target", choice.target},
                  {"rebuild", choice.rebuild},
                  {"has_arguments", !replay_case.program.arguments.empty()},
                  {"crashing_forms", Json::array()}});
  for (std::string form; !(form = start(replay_case, request)).empty();)
    request["crashing_forms"].push_back(form);
  if (ready_.contains("not_ready"))
    throw NotRun("{}", clip(text_member(ready_, "not_ready"), 1500));
  for (const Json& note : member(ready_, "notes")) notes_.push_back(plain_text(note));
}

std::string LocalTvm::start(const ReplayCase& replay_case, const Json& request) {
  const fs::path& folder = process_.emplace().folder();
  unpack(helper_files(), folder / "helper");
  unpack(shared_hook_files(), folder / "helper");
  write_file(folder / "request.json", dump_json(request));
  for (const char* owner : {"task", "candidate"}) fs::create_directory(folder / owner);
  for (const auto& [name, content] : replay_case.forms) write_file(folder / name, content);
  process_->start({python_, "-u", folder / "helper/local_tvm.py", folder}, variables_);

  std::string form;
  try {
    for (const Deadline deadline(kStartSeconds);
         (ready_ = process_->receive(deadline)).contains("trying");)
      form = text_member(ready_, "trying");
    return "";
  } catch (const PeerClosed&) {
    if (!form.empty()) return form;
    throw NotRun("{} {} while starting TVM", python_, describe(process_->ending()));
  } catch (const TimedOut&) {
    throw NotRun("{} did not start TVM within {} s", python_, kStartSeconds);
  }
}

std::string LocalTvm::llvm_version() const {
  return member(ready_, "llvm").is_number() ? dump_json(ready_["llvm"]) : "";
}

std::string LocalTvm::where() const {
  return fmt::format("this machine, with TVM {} ({})", version(), python_);
}

Program LocalTvm::built(const Json& described, Program known) const {
  const fs::path artifact = text_member(described, "artifact");
  try {
    known.artifact = read_file(artifact, kMaxArtifactSize);
  } catch (const Error& error) {
    throw NotRun("cannot read what was built: {}", error.what());
  }
  known.file_name = artifact.filename();
  known.entry = text_member(described, "entry");
  if (member(described, "arguments").is_array()) described["arguments"].get_to(known.arguments);
  known.device_type = static_cast<int>(number_member(described, "device_type", 1));
  known.target = member(described, "target");
  known.launches = member(described, "launches");
  known.sources.clear();
  for (const auto& source : member(described, "sources").items())
    known.sources[source.key()] = plain_text(source.value());
  known.tvm_version = version();
  return known;
}

}  // namespace tvtriage
