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
#include "triage/comparison/candidate_diff.h"
#include "triage/comparison/decision_labels.h"
#include "triage/diagnosis/bundle_triage.h"
#include "triage/diagnosis/diagnoser.h"

namespace tvtriage::cli {

namespace {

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

struct Listed {
  std::int64_t number = 0;
  double order = 0;  // the least comes first
};

// Candidates that lack the figure come last.
double order_of(const CandidateSummary& candidate, std::string_view sort) {
  const double seconds = sort == "build"                         ? -candidate.build_seconds
                         : candidate.outcome == Outcome::kPassed ? candidate.run_seconds
                                                                 : 0;
  return seconds == 0 ? std::numeric_limits<double>::max() : seconds;
}

class Lister {
 public:
  Lister(const ListRequest& request, const Catalogue& catalogue)
      : request_(request),
        catalogue_(catalogue),
        cause_(request.cause.empty() ? nullptr : &catalogue.cause(request.cause)),
        bundle_(open_bundle(request.bundle)),
        diagnoser_(bundle_, catalogue, request.device) {
    if (request.task) tasks_ = tasks_named(bundle_, *request.task);
  }

  void list() {
    std::vector<Listed> rows = request_.best ? best_rows() : all_rows();
    std::erase_if(rows, [&](const Listed& row) { return !is_wanted(row.number); });
    if (!request_.sort.empty()) sort(rows);
    const bool wants_json = request_.wants_json();
    print(wants_json ? "{\n  \"schema\": 1,\n  \"candidates\": ["
                     : list_heading(style_of(STDOUT_FILENO), request_.sort == "build"));
    // A pager may stop reading, so nothing is printed while the bundle is locked.
    constexpr std::size_t kRowsAtOnce = 1000;
    for (std::size_t at = 0; at < rows.size(); at += kRowsAtOnce)
      print(text_of(std::span(rows).subspan(at, std::min(kRowsAtOnce, rows.size() - at))));
    if (wants_json) print(rows.empty() ? "]\n}\n" : "\n  ]\n}\n");
  }

 private:
  std::vector<Listed> all_rows() {
    std::vector<Listed> rows;
    diagnoser_.survey().entries([&](const CandidateSummary& each, const RunSurvey::Entry&) {
      rows.push_back({each.number, order_of(each, request_.sort)});
    });
    return rows;
  }

  std::vector<Listed> best_rows() {
    CandidateRanges best;
    for (const TaskSummary& task : triage_bundle(bundle_, catalogue_, diagnoser_).tasks) {
      if (task.best.candidate != 0) best.emplace_back(task.best.candidate, task.best.candidate);
    }
    std::vector<Listed> rows;
    for_each_summary(bundle_, best, [&](const CandidateSummary& each) {
      rows.push_back({each.number, order_of(each, request_.sort)});
    });
    return rows;
  }

  const RunSurvey::Entry& entry_of(std::int64_t number) {
    const auto& entries = diagnoser_.survey().entries();
    return *std::partition_point(entries.begin(), entries.end(),
                                 [&](const auto& each) { return each.number < number; });
  }

  bool is_wanted(std::int64_t number) {
    const RunSurvey::Entry& entry = entry_of(number);
    if (request_.task && !tasks_.contains(entry.task)) return false;
    const std::optional<Kind> kind = diagnoser_.kind_of(entry);
    return kind ? cause_ == nullptr || kind->cause == cause_
                : !request_.failed && cause_ == nullptr;
  }

  void sort(std::vector<Listed>& rows) {
    for (Listed& row : rows) {
      // A replay may have shown a pass to be wrong.
      if (request_.sort == "time" && diagnoser_.kind_of(entry_of(row.number)))
        row.order = std::numeric_limits<double>::max();
    }
    std::stable_sort(rows.begin(), rows.end(),
                     [](const Listed& a, const Listed& b) { return a.order < b.order; });
  }

  std::string text_of(std::span<const Listed> rows) {
    CandidateRanges ranges;
    for (const Listed& row : rows) {
      if (ranges.empty() || ranges.back().second + 1 != row.number)
        ranges.emplace_back(row.number, 0);
      ranges.back().second = row.number;
    }
    std::string text;
    for_each_list_entry(bundle_, ranges, [&](Candidate& candidate) {
      // A capture under way may have changed the record since the survey.
      const RunSurvey::Entry& entry = entry_of(candidate.number);
      candidate.outcome = entry.outcome;
      CandidateView view{candidate, diagnoser_.task(candidate.task)};
      if (const std::optional<Kind> kind = diagnoser_.kind_of(entry)) view.diagnosis = {*kind};
      text += request_.wants_json() ? json_row(view) : text_row(view);
    });
    return text;
  }

  // By the names that patterns and `diff` give them.
  Json decisions_of(std::int64_t number) {
    const Candidate candidate = bundle_.candidate(number);
    const DecisionLabels labels = decision_labels(bundle_, candidate);
    Json decisions = Json::object();
    for (const Feature& each : decision_features(candidate.decisions)) {
      const std::string label = label_of(each.name, labels);
      decisions[decisions.contains(label) ? each.name : label] = value_of(each);
    }
    return decisions;
  }

  std::string text_row(const CandidateView& view) {
    const std::string line = list_line(view, request_.sort == "build");
    return request_.decisions ? line + paragraph(key_values(decisions_of(view.candidate.number)), 8)
                              : line;
  }

  std::string json_row(const CandidateView& view) {
    Json row = list_json(view);
    if (request_.decisions) row["decisions"] = decisions_of(view.candidate.number);
    return (std::exchange(has_rows_, true) ? ",\n    " : "\n    ") + dump_json(row);
  }

  const ListRequest& request_;
  const Catalogue& catalogue_;
  const Signature* cause_;
  Bundle bundle_;
  Diagnoser diagnoser_;
  std::set<std::int64_t> tasks_;
  bool has_rows_ = false;
};

}  // namespace

int run(const ListRequest& request, const Catalogue& catalogue) {
  Lister(request, catalogue).list();
  return 0;
}

}  // namespace tvtriage::cli
