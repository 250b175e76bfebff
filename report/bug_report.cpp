#include "report/bug_report.h"

#include "base/text.h"
#include "report/attribution_report.h"
#include "report/candidate_parts.h"
#include "report/findings_report.h"
#include "report/markdown.h"
#include "report/recurrence_report.h"
#include "report/reduction_report.h"
#include "report/run_report.h"
#include "report/task_report.h"

namespace tvtriage {
namespace {

using markdown::code;
using markdown::escaped;

// In bytes, which are no fewer than characters.
constexpr std::size_t kReportLimit = 29'000;
constexpr std::size_t kFindingsLimit = 17'000;
constexpr std::size_t kFindingsInFull = 8;

// It leads the report, unless the user has named another candidate.
const Finding* reduced_finding(const Triage& triage) {
  for (const Finding& each : triage.findings) {
    if (each.diagnosis.reduction && (triage.subject == 0 || triage.subject == each.example()))
      return &each;
  }
  return nullptr;
}

// Null if no finding shows it.
const Tuner* tuner_of_findings(const Triage& triage) {
  return triage.findings.empty() ? nullptr : triage.findings.front().diagnosis.context.tuner;
}

class BugReport {
 public:
  // Without `has_script`, it is assumed that an export has reproduce.py if the tuner has an
  // adapter.
  BugReport(const Triage& triage, const Bundle* bundle, const TextFilter& filter,
            std::optional<bool> has_script = {})
      : triage_(triage), bundle_(bundle), filter_(filter), has_script_(has_script) {}

  std::string write() {
    // A report whose first finding is the run's own shows no candidate of another.
    if (!triage_.findings.empty() && !triage_.findings.front().candidates.empty() &&
        (triage_.subject == 0 || triage_.subject == triage_.findings.front().example()))
      shown_ = &triage_.findings.front();
    if (const Finding* reduced = reduced_finding(triage_)) shown_ = reduced;
    if (bundle_ != nullptr && (triage_.subject != 0 || shown_ != nullptr))
      example_ = bundle_->candidate(shown_ != nullptr ? shown_->example() : triage_.subject);
    add(fmt::format("## {}\n\n", escaped(clip(title(), 200))));
    if (reduction() != nullptr) add_reduction(*reduction());
    add_behaviour();
    add_environment();
    add_steps();
    add_findings();
    add_tasks();
    if (example_) add_example();
    if (!example_ && bundle_ != nullptr) add_run_errors();
    return text_ + "Written by tvtriage " TVTRIAGE_VERSION ".\n";
  }

 private:
  std::string own(std::string_view text, std::size_t limit = 400) const {
    return clip(filter_(text), limit);
  }

  bool add(const std::string& part, std::size_t limit = kReportLimit) {
    if (text_.size() + part.size() > limit) return false;
    text_ += part;
    return true;
  }

  const Reduction* reduction() const {
    return shown_ != nullptr ? shown_->diagnosis.reduction.get() : nullptr;
  }

  void add_reduction(const Reduction& reduction) {
    constexpr std::size_t kLongestScript = 12'000;
    const std::string script = printable(filter_(reduction.script));
    add(script.size() <= kLongestScript
            ? markdown::code_block(script, "python")
            : fmt::format("The zip from `tvtriage export` has a script that shows it, {}.\n\n",
                          code(kReducedScript)));
    for (const auto& [label, text] : culprit_rows(reduction))
      add(fmt::format("- {}: {}\n", label, escaped(own(text))));
    add("\n");
  }

  std::string title() const {
    if (reduction() != nullptr) return filter_(reduction()->title);
    if (example_ && shown_ == nullptr) {
      return fmt::format("Candidate {} {}", example_->number,
                         example_->outcome == Outcome::kPassed ? "passed" : "did not finish");
    }
    return shown_ != nullptr ? shown_->diagnosis.cause->title : verdict_text(triage_);
  }

  void add_tasks() {
    constexpr std::size_t kRows = 12;
    Triage cleaned{
        .tasks = triage_.tasks, .wall_time = triage_.wall_time, .run_seconds = triage_.run_seconds};
    for (TaskSummary& task : cleaned.tasks) task.name = filter_(task.name);
    const std::string table = task_table(cleaned, Style(), kRows);
    if (!table.empty())
      add("### Tasks\n\n" + markdown::code_block(table.substr(1)), kFindingsLimit + 3000);
  }

  void add_run_errors() {
    constexpr std::size_t kLongestError = 4000;
    for (const Run& run : bundle_->runs()) {
      for (const std::string& name : run_error_files(run)) {
        add(fmt::format(
            "### {}\n\n{}",
            name.starts_with(file_name::kStallFolder) ? "Where it stood still" : "The run's error",
            markdown::code_block(
                excerpt(printable(filter_(bundle_->read(run.files, name))), kLongestError))));
      }
    }
  }

  void add_behaviour() {
    add(fmt::format(
        "### Expected behaviour\n\nCandidates build, run on the device and are timed.\n\n"
        "### Actual behaviour\n\n{}. {}\n\n",
        counts_text(triage_), markdown::with_code(own(status_text(triage_), 800))));
    for (const Finding& finding :
         std::span(triage_.findings).first(std::min(triage_.findings.size(), kFindingsInFull)))
      add(fmt::format("- {}: {}\n", code(finding.diagnosis.cause->id), share_of(finding)));
    add("\n");
    for (const std::string& note : triage_.notes)
      add(markdown::with_code(own(note)) + "\n\n", 4000);
  }

  std::string share_of(const Finding& finding) const {
    if (finding.count == 0) return "the run itself";
    return fmt::format("{} of {}", with_commas(finding.count), with_commas(triage_.counts.total));
  }

  void add_environment() {
    add("### Environment\n\n");
    if (bundle_ == nullptr) {
      const Tuner* tuner = tuner_of_findings(triage_);
      add(fmt::format(
          "This report is made from a log, which does not give the versions of {}, the system or "
          "the device.\n\n",
          tuner != nullptr ? tuner->title : "the tuner"));
      return;
    }
    const std::vector<Run> runs = bundle_->runs();
    const std::map<std::int64_t, Task> tasks = bundle_->tasks();
    const Task task = example_        ? tasks.at(example_->task)
                      : tasks.empty() ? Task()
                                      : tasks.begin()->second;
    std::string rows;
    for (Run run : runs) {
      if (run.id != task.run) continue;
      // They say nothing of the fault, and a short one could not be told from an ordinary word.
      if (run.environment.contains("host") && run.environment["host"].is_object()) {
        for (const char* key : {"name", "user", "home"}) run.environment["host"].erase(key);
      }
      rows = run_text(run);
    }
    rows += row("Tuner", task.tuner) + row("Target", tasks.empty() ? "" : dump_json(task.target));
    Json device = example_ ? example_->device.json() : Json::object();
    if (device.is_object()) device.erase("host");
    rows += prose_row("Device", key_values(device));
    add(markdown::code_block(excerpt(filter_(rows), 3000)), 9000);
  }

  void add_steps() {
    add("### Steps to reproduce\n\n");
    if (!example_) {
      add(bundle_ != nullptr
              ? "Run the command above.\n\n"
              : "Run the tuning script. `tvtriage capture -- python tune.py` would keep a "
                "failing kernel that others can run.\n\n");
      return;
    }
    if (reduction() != nullptr) add("Run the script above. For the whole candidate:\n\n");
    add(fmt::format("Run the command above, or build and run candidate {}, which is given below.",
                    example_->number));
    const Tuner* tuner = tuner_of(bundle_->task(example_->task));
    if (!has_script_.value_or(tuner != nullptr && tuner->has_adapter())) {
      add("\n\n");
      return;
    }
    add(
        fmt::format(" With the zip "
                    "from `tvtriage export run.tvt {0}`, either of these does that:\n\n"
                    "```sh\ntvtriage replay bug.zip {0} --trust\nunzip bug.zip -d bug && python "
                    "bug/reproduce.py {0}\n```\n\n",
                    example_->number));
  }

  std::string finding_section(const Finding& finding) const {
    const Diagnosis& diagnosis = finding.diagnosis;
    std::string text =
        fmt::format("#### {}: {}\n\n{}. Scope: {}. Confidence: {}.", code(diagnosis.cause->id),
                    share_of(finding), escaped(diagnosis.cause->title), name_of(diagnosis.scope),
                    name_of(diagnosis.confidence));
    if (diagnosis.symptom != nullptr)
      text += fmt::format(" Seen as {}.", code(diagnosis.symptom->id));
    if (finding.safe_to_ignore) text += fmt::format(" {}", kSafeToIgnore);
    text += "\n\n";
    std::string evidence;
    for (const Evidence& each : diagnosis.evidence)
      evidence += fmt::format("[{}] {}\n", own(each.where), own(each.text, 600));
    if (!evidence.empty()) text += markdown::code_block(evidence);
    if (!diagnosis.facts.empty())
      text += fmt::format("- Facts: {}\n", code(own(key_values(diagnosis.facts))));
    for (const Attribution& each :
         std::span(finding.attributions)
             .first(std::min<std::size_t>(finding.attributions.size(), 2)))
      text += fmt::format("- Pattern: {}\n", escaped(own(attribution_text(each))));
    if (!finding.recurrences.empty()) {
      text += fmt::format("- Replayed: candidate {}, {}\n", finding.recurrences[0].candidate,
                          escaped(own(recurrence_text(finding.recurrences[0]))));
    }
    text += fmt::format("- Next: {}\n", markdown::with_code(own(diagnosis.advice, 1000)));
    if (!diagnosis.fix || finding.safe_to_ignore) return text + "\n";
    std::string lines;
    for (const std::string& line : diagnosis.fix->lines) lines += own(line, 2000) + "\n";
    return text + fmt::format("- Fix: {}\n\n", fix_status(*diagnosis.fix)) +
           markdown::code_block(lines);
  }

  void add_findings() {
    if (!triage_.findings.empty()) add("### Cause and evidence\n\n");
    std::size_t shown = 0;
    while (shown < std::min(triage_.findings.size(), kFindingsInFull) &&
           add(finding_section(triage_.findings[shown]), kFindingsLimit))
      ++shown;
    if (shown < triage_.findings.size())
      add(fmt::format("And {} more, which `tvtriage triage --all` lists.\n\n",
                      triage_.findings.size() - shown));
  }

  void add_example() {
    const CandidateParts parts = parts_of(*bundle_, *example_);
    const std::vector<Evidence> evidence =
        shown_ != nullptr ? shown_->diagnosis.evidence : std::vector<Evidence>();
    const std::string deciding = evidence.empty() ? "" : filter_(evidence.front().text);
    add(fmt::format("### Candidate {}\n\n", example_->number));
    // A part that needs less than its share leaves more to the later ones.
    const auto add_part = [&](std::string_view title, const std::string& text,
                              std::string_view language, std::size_t shares) {
      if (text.empty()) return;
      const std::string whole = printable(filter_(text));
      std::size_t room = (kReportLimit - text_.size()) / shares;
      while (room > 100 &&
             !add(fmt::format("{}:\n\n{}", title,
                              markdown::code_block(excerpt(whole, room - 60, deciding), language))))
        room /= 2;
    };
    add_part("Error", parts.error, "text", 4);
    add_part("Device log", parts.log, "text", 5);
    add_part("Config", parts.config, "python", 3);
    add_part("Source", parts.source, parts.source_language, 1);
  }

  const Triage& triage_;
  const Bundle* bundle_;
  const TextFilter& filter_;
  std::optional<bool> has_script_;
  const Finding* shown_ = nullptr;
  std::optional<Candidate> example_;
  std::string text_;
};

constexpr std::string_view kScriptRows =
    R"(| `reproduce.py` | Repeats a failure with only the tuner and NumPy: `python reproduce.py [N] [--rpc HOST:PORT]`. It runs code from this zip |
| `examples.json` | The numbers N that it takes |
| `tvtriage/` | The Python that it uses |
)";

constexpr std::string_view kBundleRows =
    R"(| `candidates/N/` | The trace or config, IR, `source/`, `artifact/`, `error.txt` and the device's `logs/` |
| `tasks/N/` | The workload, and the run's own build functions |
| `manifest.json` | The record of every candidate, and the SHA-256 of each file |

`tvtriage triage`, `list`, `show` and `replay` read the zip as it is.

)";

// Null if it is not known.
const Tuner* tuner_of_report(const Triage& triage, const Bundle* bundle) {
  if (bundle != nullptr) {
    const std::map<std::int64_t, Task> tasks = bundle->tasks();
    if (!tasks.empty()) return tuner_of(tasks.begin()->second);
  }
  return tuner_of_findings(triage);
}

}  // namespace

std::string bug_report(const Triage& triage, const Bundle* bundle, const TextFilter& filter) {
  return BugReport(triage, bundle, filter).write();
}

std::string zip_readme(const Triage& triage, const Bundle* bundle,
                       const std::vector<std::string>& left_out, bool is_redacted,
                       bool has_script) {
  const Tuner* tuner = tuner_of_report(triage, bundle);
  std::string text = fmt::format("# A {}tuning run, exported by tvtriage\n\n",
                                 tuner != nullptr ? tuner->title + " " : "");
  text += bundle != nullptr
              ? fmt::format("| Path | What |\n|---|---|\n{}{}", has_script ? kScriptRows : "",
                            kBundleRows)
              : "The logs are in `runs/1/input/`. `tvtriage triage` reads the zip as it is.\n\n";
  if (tuner != nullptr && !tuner->is_builtin) {
    text += fmt::format(
        "This tuner is not built into tvtriage. To get the causes below, and to replay, pass its "
        "folder {} with `--tuners`.\n\n",
        code(tuner->id));
  }
  if (is_redacted)
    text += "Names such as `user1`, `host1` and `198.18.0.1` stand in for private ones.\n\n";
  if (!left_out.empty()) text += "Left out:\n\n";
  for (const std::string& line : left_out) text += fmt::format("- {}\n", escaped(line));
  const TextFilter unchanged = [](std::string_view each) { return std::string(each); };
  const std::string report = BugReport(triage, bundle, unchanged, has_script).write();
  if (reduced_finding(triage) == nullptr) return text + "\n" + report;
  // A few lines that show the bug are what a maintainer wants first.
  return fmt::format("{}\n#{}\nThe script at the top is also in {}.\n", report, text,
                     code(kReducedScript));
}

}  // namespace tvtriage
