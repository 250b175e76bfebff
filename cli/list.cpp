#include <unistd.h>

#include <fmt/format.h>
#include <algorithm>
#include <limits>
#include <set>
#include "base/text.h"
#include "cli/bundles.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "report/candidate_report.h"
#include "triage/diagnosis/bundle_triage.h"
#include "triage/diagnosis/diagnoser.h"

namespace tvtriage::cli {

namespace {

struct Listed {
  double order = 0;
  std::string text;
  Json json;
};

// By its whole name, or else by a part that only one name has.
std::set<std::int64_t> tasks_named(const Bundle& bundle, const std::string& name) {
  constexpr std::size_t kMostNamed = 20;
  std::map<std::string, std::set<std::int64_t>> by_name;
  for (const auto& [id, task] : bundle.tasks()) by_name[task.name].insert(id);
  if (by_name.contains(name)) return by_name[name];
  std::vector<std::string> all;
  std::vector<std::string> matching;
  for (const auto& [each, ids] : by_name) {
    all.push_back(each);
    if (contains(each, name)) matching.push_back(each);
  }
  if (matching.size() == 1) return by_name[matching.front()];
  std::vector<std::string>& shown = matching.empty() ? all : matching;
  shown.resize(std::min(shown.size(), kMostNamed));
  throw Error("{}: no task is named '{}'; it has {}", bundle.label(), name,
              shown.empty() ? "none" : fmt::format("{}", fmt::join(shown, ", ")));
}

// Candidates that lack the figure come last.
double order_of(const CandidateView& view, std::string_view sort) {
  constexpr double kLast = std::numeric_limits<double>::infinity();
  const Candidate& candidate = view.candidate;
  if (sort == "build") {
    const auto seconds = candidate.step_seconds.find("build");
    return seconds == candidate.step_seconds.end() ? kLast : -seconds->second;
  }
  const bool has_time =
      candidate.outcome == Outcome::kPassed && !view.diagnosis && !candidate.run_seconds.empty();
  return has_time ? mean(candidate.run_seconds) : kLast;
}

}  // namespace

int run(const ListRequest& request, const Catalogue& catalogue) {
  const Signature* cause = request.cause.empty() ? nullptr : &catalogue.cause(request.cause);
  const Bundle bundle = open_bundle(request.bundle);
  const std::set<std::int64_t> tasks =
      request.task ? tasks_named(bundle, *request.task) : std::set<std::int64_t>();
  Diagnoser diagnoser(bundle, catalogue, request.device);
  const bool shows_build = request.sort == "build";
  std::vector<Listed> rows;
  const auto add = [&](const Candidate& candidate) {
    if (request.task && !tasks.contains(candidate.task)) return;
    const CandidateView view{candidate, diagnoser.task(candidate.task),
                             diagnoser.diagnose(candidate)};
    if (request.failed && !view.diagnosis) return;
    if (cause != nullptr && (!view.diagnosis || view.diagnosis->cause != cause)) return;
    rows.push_back({order_of(view, request.sort),
                    request.wants_json() ? "" : list_line(view, shows_build),
                    request.wants_json() ? list_json(view) : Json()});
  };
  if (request.best) {
    for (const TaskSummary& task : triage_bundle(bundle, catalogue, request.device).tasks) {
      if (task.best.candidate != 0) add(bundle.candidate(task.best.candidate));
    }
  } else {
    bundle.for_each_candidate(add);
  }
  if (!request.sort.empty()) {
    std::stable_sort(rows.begin(), rows.end(),
                     [](const Listed& a, const Listed& b) { return a.order < b.order; });
  }
  if (request.wants_json()) {
    Json report = new_report();
    Json& candidates = report["candidates"] = Json::array();
    for (Listed& row : rows) candidates.push_back(std::move(row.json));
    print_json(report);
  } else {
    std::string text = list_heading(style_of(STDOUT_FILENO), shows_build);
    for (const Listed& row : rows) text += row.text;
    print(text);
  }
  return 0;
}

}  // namespace tvtriage::cli
