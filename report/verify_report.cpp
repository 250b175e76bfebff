#include "report/verify_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "report/findings_report.h"
#include "report/replay_report.h"

namespace tvtriage {
namespace {

constexpr std::array<std::string_view, 3> kWinnerWords = {"right", "unchecked", "wrong"};
// Timings differ by less than this from one try to the next, on a machine that is not busy.
constexpr double kLuckyRatio = 1.5;

std::vector<Finding> findings_in(const std::vector<TaskVerdict>& verdicts,
                                 const Catalogue& catalogue) {
  std::vector<Replayed> failures;
  for (const TaskVerdict& each : verdicts)
    failures.insert(failures.end(), each.failures.begin(), each.failures.end());
  std::sort(failures.begin(), failures.end(), [](const Replayed& a, const Replayed& b) {
    return a.deciding().candidate < b.deciding().candidate;
  });
  std::vector<Finding> findings = findings_of(failures, catalogue);
  for (Finding& finding : findings) {
    for (const TaskVerdict& each : verdicts) {
      if (std::find_first_of(each.wrong.begin(), each.wrong.end(), finding.candidates.begin(),
                             finding.candidates.end()) != each.wrong.end())
        finding.tasks.push_back(each.name);
    }
  }
  return findings;
}

std::string remark_on(const TaskVerdict& verdict) {
  std::vector<std::string> parts;
  std::vector<std::int64_t> wrong = verdict.wrong;
  std::sort(wrong.begin(), wrong.end());
  if (!wrong.empty()) parts.push_back("wrong: " + number_ranges(wrong));
  if (verdict.recorded_seconds > 0 && verdict.seconds > kLuckyRatio * verdict.recorded_seconds)
    parts.push_back(
        fmt::format("now {:.1f} times as slow", verdict.seconds / verdict.recorded_seconds));
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string summary_of(const std::vector<TaskVerdict>& verdicts, Style style) {
  std::array<std::int64_t, kWinnerWords.size()> counts{};
  for (const TaskVerdict& each : verdicts) ++counts.at(static_cast<std::size_t>(each.winner));
  const auto [right, unchecked, wrong] = counts;
  if (verdicts.empty()) return style.bad("There is no task to check.");
  if (right == std::ssize(verdicts)) return style.good("Every task's winner is right.");
  if (wrong == 0) {
    return style.bad(fmt::format("The winner could not be checked in {} of {}.", unchecked,
                                 counted(std::ssize(verdicts), "task")));
  }
  return style.bad(fmt::format(
      "The winner is wrong in {} of {}{}.", wrong, counted(std::ssize(verdicts), "task"),
      unchecked > 0 ? fmt::format(", and could not be checked in {}", unchecked) : ""));
}

// A script that tunes several functions one by one calls each task "main".
void number_equal_names(std::vector<TaskVerdict>& verdicts) {
  std::map<std::string, int> uses;
  for (const TaskVerdict& each : verdicts) ++uses[each.name];
  for (std::size_t index = 0; index < verdicts.size(); ++index) {
    if (uses[verdicts[index].name] > 1) verdicts[index].name += fmt::format(" ({})", index + 1);
  }
}

}  // namespace

Json verify_json(const std::vector<TaskVerdict>& verdicts, const Catalogue& catalogue) {
  const auto known = [](double seconds) { return seconds > 0 ? Json(seconds) : Json(); };
  Json report = new_report();
  report["tasks"] = Json::array();
  for (const TaskVerdict& each : verdicts) {
    std::vector<std::int64_t> wrong = each.wrong;
    std::sort(wrong.begin(), wrong.end());
    Json task = {{"name", each.name},
                 {"winner", kWinnerWords.at(static_cast<std::size_t>(each.winner))},
                 {"checked", each.checked},
                 {"wrong", wrong},
                 {"unchecked", each.unchecked},
                 {"best", or_null(each.best)},
                 {"recorded_seconds", known(each.recorded_seconds)},
                 {"seconds", known(each.seconds)}};
    if (!each.reason.empty()) task["reason"] = each.reason;
    report["tasks"].push_back(std::move(task));
  }
  report["findings"] = findings_json(findings_in(verdicts, catalogue));
  return report;
}

std::string verify_table(std::vector<TaskVerdict> verdicts, Style style) {
  number_equal_names(verdicts);
  constexpr std::size_t kWidestName = 44;
  std::size_t width = 4;
  for (const TaskVerdict& each : verdicts) width = std::clamp(each.name.size(), width, kWidestName);
  const auto line = [&](std::string_view name, const auto&... cells) {
    return std::string(
        trim(fmt::format("{:<{}}  ", printable_line(clip(name, kWidestName)), width) +
             fmt::format("{:<9}  {:>7}  {:>10}  {:>9}  {:>9}  {}", cells...)));
  };
  const auto time = [](double seconds) { return seconds > 0 ? duration(seconds) : "-"; };
  std::string text =
      style.strong(line("Task", "Winner", "Checked", "Use number", "Recorded", "Now", "")) + "\n";
  std::map<std::string, std::vector<std::string>> tasks_by_reason;
  for (const TaskVerdict& each : verdicts) {
    text += line(each.name, kWinnerWords.at(static_cast<std::size_t>(each.winner)), each.checked,
                 each.best ? std::to_string(*each.best) : "-", time(each.recorded_seconds),
                 time(each.seconds), remark_on(each)) +
            "\n";
    if (!each.reason.empty()) tasks_by_reason[each.reason].push_back(each.name);
  }
  for (const auto& [reason, names] : tasks_by_reason)
    text += paragraph(fmt::format("Not checked in {}: {}.",
                                  clip(fmt::format("{}", fmt::join(names, ", ")), 200), reason));
  return text + summary_of(verdicts, style) + "\n";
}

std::string verify_findings_text(const std::vector<TaskVerdict>& verdicts,
                                 const Catalogue& catalogue, Style style) {
  std::string text;
  for (const Finding& finding : findings_in(verdicts, catalogue))
    text += finding_text(finding, style);
  return text;
}

}  // namespace tvtriage
