#include <unistd.h>

#include "base/text.h"
#include "bundle/log_lines.h"
#include "cli/bundles.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/bug_report.h"
#include "report/candidate_report.h"
#include "triage/comparison/decision_labels.h"
#include "triage/diagnosis/diagnoser.h"
#include "triage/diagnosis/saved_replays.h"

namespace tvtriage::cli {
namespace {

using Contents = std::vector<std::pair<std::string, std::string>>;

std::vector<FileRole> roles_of_part(std::string_view part) {
  if (part == "source") return {FileRole::kDeviceSource, FileRole::kHostSource};
  if (part == "logs") return {FileRole::kOutput};
  const std::optional<FileRole> role = file_role_named(part);
  return role ? std::vector{*role} : std::vector<FileRole>();
}

Contents requested_files(const Bundle& bundle, const CandidateView& view,
                         const ShowRequest& request) {
  if (!request.file.empty()) {
    for (const Files* files : {&view.candidate.files, &view.task.files}) {
      if (files->contains(request.file)) return {{request.file, bundle.read(*files, request.file)}};
    }
    throw Error("{}: candidate {} has no file '{}'; `show` without options lists its files",
                bundle.label(), *request.number, request.file);
  }
  Contents contents;
  if (request.part == "reduced") {
    for (const std::vector<Attempt>& attempts : saved_replays(bundle, view.candidate)) {
      if (const auto& reduction = attempts.front().reduction)
        return {{std::string(kReducedScript), reduction->script}};
    }
    throw Error("candidate {} has not been reduced; `tvtriage reduce` does that", *request.number);
  }
  for (const FileRole role : roles_of_part(request.part)) {
    for (const std::string& name : roles_of(view.task).names_with(role, view.candidate.files)) {
      contents.emplace_back(name, bundle.read(view.candidate.files, name));
    }
  }
  return contents;
}

// A pipe or file gets the bytes as they were stored.
void print_files(const Contents& contents, const ShowRequest& request) {
  for (const auto& [name, bytes] : contents) {
    if (contents.size() > 1 || (request.file.empty() && name.starts_with(file_name::kLogFolder)))
      print(fmt::format("==> {} <==\n", printable_line(name)));
    print(::isatty(STDOUT_FILENO) == 1 ? printable(bytes) : bytes);
    if (request.file.empty() && !bytes.ends_with('\n')) print("\n");
  }
  if (contents.empty()) warn(fmt::format("candidate {} has no {}", *request.number, request.part));
}

Run run_of(const Bundle& bundle, const Task& task) {
  for (const Run& run : bundle.runs()) {
    if (run.id == task.run) return run;
  }
  throw Error("{}: damaged: run {} is missing", bundle.label(), task.run);
}

void print_whole_logs(const Bundle& bundle, const ShowRequest& request) {
  Json lines = Json::array();
  std::string source;
  for (const Run& run : bundle.runs()) {
    for_each_log_line(bundle, run, [&](const LogLine& line) {
      if (request.wants_json()) {
        lines.push_back({{"run", run.id}, {"source", line.source}, {"text", line.text}});
        return;
      }
      if (std::exchange(source, line.source) != line.source)
        print(fmt::format("==> {} <==\n", line.source));
      print((::isatty(STDOUT_FILENO) == 1 ? printable(line.text) : line.text) + "\n");
    });
  }
  if (request.wants_json()) {
    Json report = new_report();
    report["lines"] = std::move(lines);
    print_json(report);
  } else if (source.empty()) {
    warn(fmt::format("{} has no device logs", bundle.label()));
  }
}

void print_run_errors(const Bundle& bundle, const ShowRequest& request) {
  Contents contents;
  for (const Run& run : bundle.runs()) {
    for (const std::string& name : run_error_files(run))
      contents.emplace_back(fmt::format("runs/{}/{}", run.id, name), bundle.read(run.files, name));
  }
  if (request.wants_json()) {
    Json report = new_report();
    report["contents"] = Json::object();
    for (const auto& [name, bytes] : contents) report["contents"][name] = bytes;
    print_json(report);
  } else if (contents.empty()) {
    warn(fmt::format("{}: the run itself has no error; for a candidate's, give its number",
                     bundle.label()));
  } else {
    print_files(contents, request);
  }
}

}  // namespace

int run(const ShowRequest& request, const Catalogue& catalogue) {
  if (!request.number && request.part != "logs" && request.part != "error")
    throw Error("N is required; see `tvtriage show --help`");
  const Bundle bundle = open_bundle(request.bundle);
  if (!request.number) {
    (request.part == "logs" ? print_whole_logs : print_run_errors)(bundle, request);
    return 0;
  }
  const Candidate candidate = bundle.candidate(*request.number);
  const Task task = bundle.task(candidate.task);
  CandidateView view{candidate, task};
  const Contents contents = requested_files(bundle, view, request);
  const bool wants_files = !request.part.empty() || !request.file.empty();
  if (wants_files && !request.wants_json()) {
    print_files(contents, request);
    return 0;
  }
  view.diagnosis = Diagnoser(bundle, catalogue, request.device).diagnose(candidate);
  view.kernels = kernels_of(bundle, task, candidate);
  view.decision_labels = labels_in_order(candidate.decisions, decision_labels(bundle, candidate));
  if (request.wants_json()) {
    Json report = candidate_json(view, run_of(bundle, task));
    report["contents"] = Json::object();
    for (const auto& [name, bytes] : contents) report["contents"][name] = bytes;
    print_json(report);
  } else {
    print(candidate_text(view, run_of(bundle, task), style_of(STDOUT_FILENO)));
  }
  return 0;
}

}  // namespace tvtriage::cli
