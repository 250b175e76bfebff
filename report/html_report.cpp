// The page is the fixed HTML and scripts in page/, plus JSON data. Text from the run appears only
// in the data.
#include "report/html_report.h"

#include <unordered_map>

#include "base/text.h"
#include "report/candidate_parts.h"
#include "report/findings_report.h"
#include "report/recurrence_report.h"
#include "report/run_report.h"
#include "report/task_report.h"
#include "triage/comparison/features.h"

namespace tvtriage {
namespace {

constexpr int kRowPassed = -1;
constexpr int kRowUnfinished = -2;
constexpr std::size_t kTextBudget = 6 * kMiB;
constexpr std::size_t kMostDetailed = 5'000;
constexpr std::size_t kPartLimit = 24 * kKiB;
constexpr std::size_t kMostPlots = 6;

// One feature of one task's candidates, against a bound.
struct Plot {
  std::size_t finding = 0;
  std::string task;  // its name; empty for all
  std::string feature;
  double bound = 0;
  bool is_limit = false;
  std::string label;  // what the feature is
  Json numbers = Json::array();
  Json values = Json::array();
};

std::optional<Plot> plot_for(const Finding& finding) {
  if (const std::optional<ExceededLimit> limit = exceeded_limit(finding.diagnosis)) {
    return Plot{.feature = std::string(limit->is_shared_memory ? feature_name::kSharedBytes
                                                               : feature_name::kThreads),
                .bound = limit->value,
                .is_limit = true};
  }
  for (const Attribution& rule : finding.attributions) {
    for (const Condition& condition : rule.conditions) {
      if (condition.text.empty())
        return Plot{.task = rule.task,
                    .feature = condition.feature,
                    .bound = condition.number,
                    .label = condition.label};
    }
  }
  return std::nullopt;
}

class PageData {
 public:
  PageData(const Triage& triage, std::string_view input) : triage_(triage) {
    data_ = {{"input", printable_line(input)},
             {"headline", counts_text(triage)},
             {"verdict", verdict_text(triage)},
             {"status", status_text(triage)},
             {"summary", tasks_json(triage.tasks)},
             {"wall_time", wall_time_text(triage)},
             {"unit", triage.counts_errors ? "error" : "candidate"},
             {"counts", counts_json(triage.counts)},
             {"notes", triage.notes},
             {"findings", findings_json(triage.findings)},
             {"environment", ""},
             {"tasks", Json::object()},
             {"plots", Json::array()},
             {"details", Json::object()}};
    for (std::size_t index = 0; index < triage.tasks.size(); ++index) {
      data_["summary"][index].update(
          {{"id", triage.tasks[index].id}, {"remark", task_remark(triage.tasks[index])}});
    }
    for (std::size_t index = 0; index < triage.findings.size(); ++index) {
      const Finding& finding = triage.findings[index];
      Json& shown = data_["findings"][index];
      shown.erase("candidates");
      if (finding.safe_to_ignore) shown["safe_to_ignore"] = kSafeToIgnore;
      if (finding.diagnosis.fix && !finding.safe_to_ignore)
        shown["fix_status"] = fix_status(*finding.diagnosis.fix);
      shown["recurrence"] = recurrence_rows(finding.recurrences);
      if (!finding.candidates.empty()) shown["example"] = finding.example();
      for (const std::int64_t number : finding.candidates)
        finding_of_[number] = static_cast<int>(index);
    }
  }

  void add_listed_failures() {
    for (const auto& [number, finding] : finding_of_)
      rows_.push_back({number, 0, finding, nullptr, nullptr});
  }

  void add_bundle(const Bundle& bundle, Diagnoser& diagnoser) {
    for (const Run& run : bundle.runs())
      data_["environment"] = plain_text(data_["environment"]) + run_text(run) + "\n";
    const std::map<std::int64_t, Task> tasks = bundle.tasks();
    for (const auto& [id, task] : tasks) data_["tasks"][std::to_string(id)] = clip(task.name, 200);
    std::optional<double> start;
    std::vector<std::int64_t> others;
    for_each_list_entry(bundle, {{1, bundle.last_number()}}, [&](const Candidate& each) {
      const auto finding = finding_of_.find(each.number);
      const int outcome = finding != finding_of_.end()       ? finding->second
                          : each.outcome == Outcome::kPassed ? kRowPassed
                                                             : kRowUnfinished;
      const double moment = each.session.ended != 0 ? each.session.ended : each.proposed;
      if (!start && each.proposed != 0) start = each.proposed;
      rows_.push_back(
          {each.number, each.task, outcome,
           moment != 0 && start ? Json(std::round((moment - *start) * 100) / 100) : Json(),
           each.run_seconds.empty() ? Json() : Json(static_cast<float>(mean(each.run_seconds)))});
      if (outcome < 0 && others.size() < kMostDetailed) others.push_back(each.number);
    });
    add_details_by_priority(bundle, diagnoser, others);
    add_plots(bundle, tasks);
  }

  Json take() {
    data_["rows"] = std::move(rows_);
    data_["texts"] = std::move(texts_);
    data_["details"] = details_;
    return std::move(data_);
  }

 private:
  std::size_t text_number(std::string text) {
    const auto [known, is_new] = text_numbers_.try_emplace(std::move(text), texts_.size());
    if (is_new) texts_.push_back(known->first);
    text_bytes_ += is_new ? known->first.size() : 0;
    return known->second;
  }

  void add_details_by_priority(const Bundle& bundle, Diagnoser& diagnoser,
                               const std::vector<std::int64_t>& others) {
    for (const Finding& finding : triage_.findings) {
      if (!finding.candidates.empty()) add_details(bundle, diagnoser, finding.example());
    }
    for (const TaskSummary& task : triage_.tasks) {
      if (task.best.candidate != 0) add_details(bundle, diagnoser, task.best.candidate);
    }
    for (const auto& [number, finding] : finding_of_) add_details(bundle, diagnoser, number);
    for (const std::int64_t number : others) add_details(bundle, diagnoser, number);
  }

  void add_details(const Bundle& bundle, Diagnoser& diagnoser, std::int64_t number) {
    if (text_bytes_ > kTextBudget || details_.size() >= kMostDetailed ||
        !detailed_.insert(number).second)
      return;
    const Candidate candidate = bundle.candidate(number);
    const CandidateParts parts = parts_of(bundle, candidate);
    const std::optional<Diagnosis> diagnosis = diagnoser.diagnose(candidate);
    const bool has_evidence = diagnosis && !diagnosis->evidence.empty();
    const std::string deciding = has_evidence ? diagnosis->evidence.front().text : "";
    Json texts =
        Json::array({number, has_evidence ? diagnosis->example : 0, text_number(deciding)});
    for (const std::string* part : {&parts.error, &parts.log, &parts.config, &parts.source})
      texts.push_back(text_number(excerpt(*part, kPartLimit, deciding)));
    details_.push_back(std::move(texts));
  }

  void add_plots(const Bundle& bundle, const std::map<std::int64_t, Task>& tasks) {
    std::vector<Plot> plots;
    for (std::size_t index = 0; index < triage_.findings.size() && plots.size() < kMostPlots;
         ++index) {
      if (std::optional<Plot> plot = plot_for(triage_.findings[index]))
        plots.emplace_back(std::move(*plot)).finding = index;
    }
    if (plots.empty()) return;
    for_each_summary(bundle, {{1, bundle.last_number()}}, [&](const CandidateSummary& each) {
      for (Plot& plot : plots) {
        const auto feature =
            std::find_if(each.features.begin(), each.features.end(),
                         [&](const Feature& one) { return one.name == plot.feature; });
        if (feature == each.features.end() ||
            (!plot.task.empty() && tasks.at(each.task).name != plot.task))
          continue;
        plot.numbers.push_back(each.number);
        plot.values.push_back(number_json(feature->number));
      }
    });
    for (Plot& plot : plots) {
      if (plot.numbers.empty()) continue;
      data_["plots"].push_back({{"finding", plot.finding},
                                {"feature", plot.label.empty() ? plot.feature : plot.label},
                                {"bound", plot.bound},
                                {"is_limit", plot.is_limit},
                                {"numbers", std::move(plot.numbers)},
                                {"values", std::move(plot.values)}});
    }
  }

  const Triage& triage_;
  Json data_;
  std::map<std::int64_t, int> finding_of_;
  Json rows_ = Json::array();  // number, task, finding, seconds into the run, seconds per run
  Json details_ =
      Json::array();  // number, example, then texts: deciding line, error, log, config, source
  std::set<std::int64_t> detailed_;
  Json texts_ = Json::array();
  std::unordered_map<std::string, std::size_t> text_numbers_;
  std::size_t text_bytes_ = 0;
};

// Escapes "<", so that the data cannot close its <script> element.
std::string inert_json(const Json& data) {
  std::string text;
  for (const char byte : dump_json(data)) {
    if (byte == '<') {
      text += "\\u003c";
    } else {
      text += byte;
    }
  }
  return text;
}

}  // namespace

std::string triage_html(const Triage& triage, std::string_view input, const Bundle* bundle,
                        Diagnoser* diagnoser) {
  PageData data(triage, input);
  if (bundle != nullptr) {
    data.add_bundle(*bundle, *diagnoser);
  } else {
    data.add_listed_failures();
  }
  std::map<std::string_view, std::string_view> files;
  for (const EmbeddedFile& file : page_files()) files[file.name] = file.text;
  return fmt::format(
      "{}<style>\n{}</style>\n<script id=\"data\" type=\"application/json\">{}</script>\n"
      "<script>\n{}{}{}{}</script>\n</body>\n</html>\n",
      files["page.html"], files["page.css"], inert_json(data.take()), files["common.js"],
      files["charts.js"], files["table.js"], files["summary.js"]);
}

}  // namespace tvtriage
