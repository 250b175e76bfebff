#include "bundle/records.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <numeric>
#include "base/error.h"
#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::array<std::string_view, 9> kStepNames = {
    "build", "connect", "upload", "load", "allocate", "run", "check", "time", "cost-model"};
constexpr std::array<std::string_view, 3> kOutcomeNames = {"unfinished", "passed", "failed"};
constexpr std::array<std::pair<const char*, double Session::*>, 6> kMoments = {
    {{"built", &Session::built},
     {"dialled", &Session::dialled},
     {"connected", &Session::connected},
     {"loading", &Session::loading},
     {"loaded", &Session::loaded},
     {"ended", &Session::ended}}};

template <typename Enum, typename Names>
Enum named(const Names& names, std::string_view kind, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw Error("unknown {} '{}'", kind, clip(name, 40));
  return static_cast<Enum>(found - names.begin());
}

// An absent key keeps the default, so that a later release can add keys.
template <typename T>
void read(const Json& json, std::string_view key, T& field) {
  const Json& value = member(json, key);
  try {
    if (!value.is_null()) field = value.get<T>();
  } catch (const Json::exception&) {
    throw Error("'{}' has the wrong type", key);
  }
}

template <typename T>
void read(const Json& json, std::string_view key, std::optional<T>& field) {
  if (!member(json, key).is_null()) read(json, key, field.emplace());
}

}  // namespace

bool is_safe_file_name(std::string_view name) {
  const auto is_odd = [](char c) { return static_cast<unsigned char>(c) < 0x20 || c == '\\'; };
  if (name.size() > 300 || std::any_of(name.begin(), name.end(), is_odd)) return false;
  const std::string enclosed = fmt::format("/{}/", name);
  return !contains(enclosed, "//") && !contains(enclosed, "/./") && !contains(enclosed, "/../");
}

std::vector<std::string> names_under(const Files& files, std::string_view folder) {
  std::vector<std::string> names;
  for (const auto& [name, file] : files) {
    if (name.starts_with(folder)) names.push_back(name);
  }
  return names;
}

std::vector<std::string> run_error_files(const Run& run) {
  std::vector<std::string> names = names_under(run.files, file_name::kErrorFolder);
  for (std::string& name : names_under(run.files, file_name::kStallFolder))
    names.push_back(std::move(name));
  return names;
}

std::optional<std::string> artifact_of(const Candidate& candidate) {
  const std::vector<std::string> names = names_under(candidate.files, file_name::kArtifactFolder);
  return names.empty() ? std::nullopt : std::optional(names.front());
}

bool is_message_file(std::string_view name) {
  return name == file_name::kError || name == file_name::kBuildOutput ||
         name == file_name::kRunOutput || name == file_name::kStack ||
         name == file_name::kFailedPass || is_later_file(name);
}

bool is_later_file(std::string_view name) {
  return name.starts_with(file_name::kLogFolder) || name.starts_with(file_name::kAttemptFolder);
}

ProcessEnd process_end_of(ExitStatus status) {
  if (status.signal != 0) return {.signal = signal_name(status.signal)};
  return {.exit_code = status.code};
}

std::string describe(const ProcessEnd& ending) {
  if (ending.timeout_seconds) {
    return fmt::format("ran past its limit of {:g} s{}", *ending.timeout_seconds,
                       ending.stuck ? " and did not stop" : "");
  }
  if (!ending.signal.empty()) return "was killed by " + ending.signal;
  return ending.exit_code ? fmt::format("exited with status {}", *ending.exit_code) : "";
}

ProcessEnd seen_through_shell(const ProcessEnd& ending) {
  constexpr int kSignalBase = 128;
  constexpr int kLastNamedSignal = 31;
  const int signal = ending.exit_code.value_or(0) - kSignalBase;
  return signal > 0 && signal <= kLastNamedSignal ? process_end_of({.signal = signal}) : ending;
}

bool is_crash(const ProcessEnd& ending) {
  constexpr std::array<std::string_view, 6> kCrashes = {"SIGSEGV", "SIGABRT", "SIGBUS",
                                                        "SIGILL",  "SIGFPE",  "SIGTRAP"};
  return std::find(kCrashes.begin(), kCrashes.end(), ending.signal) != kCrashes.end();
}

bool is_loss_of_events(std::string_view gap) {
  return starts_with_any(gap, {kLostEvents, "all that happened while the bundle could not be"});
}

bool Run::failed() const {
  const ProcessEnd end = seen_through_shell(ending);
  if (!end.known() || end.exit_code == 0 || stopped_early || end.signal == "SIGINT") return false;
  return !interrupted || is_crash(end);
}

double mean(const std::vector<double>& run_seconds) {
  const double sum = std::accumulate(run_seconds.begin(), run_seconds.end(), 0.0);
  return run_seconds.empty() ? 0 : sum / static_cast<double>(run_seconds.size());
}

std::string_view name_of(Step step) { return kStepNames.at(static_cast<std::size_t>(step)); }

std::string_view name_of(Outcome outcome) {
  return kOutcomeNames.at(static_cast<std::size_t>(outcome));
}

Step step_named(std::string_view name) { return named<Step>(kStepNames, "step", name); }

Outcome outcome_named(std::string_view name) {
  return named<Outcome>(kOutcomeNames, "outcome", name);
}

void to_json(Json& json, const ProcessEnd& ending) {
  json = Json::object();
  if (ending.exit_code) json["exit_code"] = *ending.exit_code;
  if (!ending.signal.empty()) json["signal"] = ending.signal;
  if (ending.timeout_seconds) json["timeout_seconds"] = *ending.timeout_seconds;
  if (ending.stuck) json["stuck"] = true;
  if (ending.ended_run) json["ended_run"] = true;
}

void from_json(const Json& json, ProcessEnd& ending) {
  read(json, "exit_code", ending.exit_code);
  read(json, "signal", ending.signal);
  read(json, "timeout_seconds", ending.timeout_seconds);
  read(json, "stuck", ending.stuck);
  read(json, "ended_run", ending.ended_run);
}

void to_json(Json& json, const Argument& argument) {
  json["dtype"] = argument.dtype;
  json["shape"] = argument.shape;
}

void from_json(const Json& json, Argument& argument) {
  read(json, "dtype", argument.dtype);
  read(json, "shape", argument.shape);
}

void to_json(Json& json, const FileRef& file) {
  json["sha256"] = file.sha256;
  json["size"] = file.size;
}

void from_json(const Json& json, FileRef& file) {
  read(json, "sha256", file.sha256);
  read(json, "size", file.size);
}

void to_json(Json& json, const Session& session) {
  json = Json::object();
  for (const auto& [key, moment] : kMoments) {
    if (session.*moment != 0) json[key] = std::round(session.*moment * 1e3) / 1e3;
  }
  if (session.client_port != 0) json["client_port"] = session.client_port;
  if (!session.file.empty()) json["file"] = session.file;
}

void from_json(const Json& json, Session& session) {
  for (const auto& [key, moment] : kMoments) read(json, key, session.*moment);
  read(json, "client_port", session.client_port);
  read(json, "file", session.file);
}

void to_json(Json& json, const Run& run) {
  json["id"] = run.id;
  json["uid"] = run.uid;
  json["tvtriage_version"] = run.tvtriage_version;
  json["command"] = run.command;
  json["directory"] = run.directory;
  json["started"] = run.started;
  json["ended"] = or_null(run.ended);
  json["ending"] = run.ending;
  json["ending_explained"] = run.ending_explained;
  json["stopped_early"] = run.stopped_early;
  if (run.interrupted) json["interrupted"] = true;
  json["incomplete"] = run.incomplete;
  if (!run.spool.path.empty() || (!run.ended && run.spool.events > 0)) {
    json["spool"] = {
        {"path", run.spool.path}, {"events", run.spool.events}, {"logs", run.spool.logs}};
  }
  if (run.trimming.max_size != 0) {
    json["trimming"] = {{"max_size", run.trimming.max_size},
                        {"passes", run.trimming.passes},
                        {"failures", run.trimming.failures},
                        {"log_pieces", run.trimming.log_pieces}};
  }
  if (!run.witnesses.key.empty())
    json["witnesses"] = {{"key", run.witnesses.key}, {"candidates", run.witnesses.numbers}};
  json["environment"] = run.environment;
  json["gaps"] = run.gaps;
  if (!run.stalls.empty()) json["stalls"] = run.stalls;
}

void from_json(const Json& json, Run& run) {
  read(json, "id", run.id);
  read(json, "tvtriage_version", run.tvtriage_version);
  read(json, "command", run.command);
  read(json, "directory", run.directory);
  read(json, "started", run.started);
  read(json, "ended", run.ended);
  read(json, "ending", run.ending);
  read(json, "ending_explained", run.ending_explained);
  read(json, "stopped_early", run.stopped_early);
  read(json, "uid", run.uid);
  run.incomplete = !run.ended;
  read(json, "incomplete", run.incomplete);
  read(member(json, "spool"), "path", run.spool.path);
  read(member(json, "spool"), "events", run.spool.events);
  read(member(json, "spool"), "logs", run.spool.logs);
  read(member(json, "trimming"), "max_size", run.trimming.max_size);
  read(member(json, "trimming"), "passes", run.trimming.passes);
  read(member(json, "trimming"), "failures", run.trimming.failures);
  read(member(json, "trimming"), "log_pieces", run.trimming.log_pieces);
  read(member(json, "witnesses"), "key", run.witnesses.key);
  read(member(json, "witnesses"), "candidates", run.witnesses.numbers);
  read(json, "environment", run.environment);
  read(json, "gaps", run.gaps);
  read(json, "interrupted", run.interrupted);
  read(json, "stalls", run.stalls);
}

void to_json(Json& json, const Task& task) {
  json["id"] = task.id;
  json["run"] = task.run;
  json["key"] = task.key;
  json["name"] = task.name;
  json["tuner"] = task.tuner;
  json["target"] = task.target;
  json["device_type"] = task.device_type;
  json["settings"] = task.settings;
  if (task.announced != 0) json["announced"] = task.announced;
  if (!task.seal.empty()) json["seal"] = task.seal;
}

void from_json(const Json& json, Task& task) {
  read(json, "id", task.id);
  read(json, "run", task.run);
  read(json, "key", task.key);
  read(json, "name", task.name);
  read(json, "tuner", task.tuner);
  read(json, "target", task.target);
  read(json, "device_type", task.device_type);
  read(json, "settings", task.settings);
  read(json, "announced", task.announced);
  read(json, "seal", task.seal);
}

void to_json(Json& json, const Candidate& candidate) {
  json["number"] = candidate.number;
  json["key"] = candidate.key;
  json["task"] = candidate.task;
  json["trial"] = or_null(candidate.trial);
  if (candidate.batch != 0) json["batch"] = candidate.batch;
  json["outcome"] = name_of(candidate.outcome);
  json["step"] = candidate.step ? Json(name_of(*candidate.step)) : Json();
  json["proposed"] = candidate.proposed;
  json["decisions"] = candidate.decisions;
  json["arguments"] = candidate.arguments;
  json["entry"] = candidate.entry;
  json["launches"] = candidate.launches;
  json["device"] = candidate.device;
  json["run_seconds"] = candidate.run_seconds;
  json["step_seconds"] = candidate.step_seconds;
  json["worker"] = candidate.worker;
  json["session"] = candidate.session;
  if (!candidate.kernel_resources.is_null()) json["measures"] = candidate.kernel_resources;
  if (candidate.origin)
    json["origin"] = {{"bundle", candidate.origin->bundle}, {"number", candidate.origin->number}};
  if (candidate.like) json["like"] = *candidate.like;
  if (candidate.thinning != Thinning::kWhole) json["thinned"] = candidate.thinning;
  json["seal"] = candidate.seal;
}

void from_json(const Json& json, Candidate& candidate) {
  read(json, "number", candidate.number);
  read(json, "task", candidate.task);
  read(json, "trial", candidate.trial);
  read(json, "batch", candidate.batch);
  candidate.outcome = outcome_named(text_member(json, "outcome", "unfinished"));
  if (!member(json, "step").is_null()) candidate.step = step_named(text_member(json, "step"));
  read(json, "proposed", candidate.proposed);
  read(json, "decisions", candidate.decisions);
  read(json, "arguments", candidate.arguments);
  read(json, "entry", candidate.entry);
  read(json, "launches", candidate.launches);
  read(json, "device", candidate.device);
  read(json, "run_seconds", candidate.run_seconds);
  read(json, "step_seconds", candidate.step_seconds);
  read(json, "worker", candidate.worker);
  read(json, "key", candidate.key);
  read(json, "session", candidate.session);
  read(json, "measures", candidate.kernel_resources);
  if (const Json& origin = member(json, "origin"); origin.is_object()) {
    read(origin, "bundle", candidate.origin.emplace().bundle);
    read(origin, "number", candidate.origin->number);
  }
  read(json, "like", candidate.like);
  read(json, "thinned", candidate.thinning);
  read(json, "seal", candidate.seal);
}

}  // namespace tvtriage
