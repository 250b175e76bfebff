#include "report/run_report.h"

#include <fmt/format.h>

#include "base/text.h"
#include "bundle/tuner.h"
#include "report/findings_report.h"

namespace tvtriage {

std::string run_text(const Run& run) {
  std::string command;
  for (const std::string& word : run.command)
    command += (command.empty() ? "" : " ") + shell_quote(word);
  std::string text = row("Command", command) + row("Folder", run.directory);
  const auto add = [&](std::string_view label, std::string_view key) {
    text += prose_row(label, key_values(member(run.environment, key)));
  };
  for (const Tuner& tuner : tuners()) add(tuner.title, tuner.module);
  add("Python", "python");
  add("Packages", "packages");
  std::string_view label = "Compilers";
  for (const auto& compiler : member(run.environment, "compilers").items()) {
    const std::string path = text_member(compiler.value(), "path");
    text +=
        row(std::exchange(label, ""),
            fmt::format("{}: {}", compiler.key(), text_member(compiler.value(), "version", path)));
  }
  add("Drivers", "drivers");
  add("Variables", "variables");
  add("Host", "host");
  return text;
}

std::string export_summary(const Bundle& bundle, const Triage& triage, std::string_view name) {
  std::string text = triage_text(triage, name, Style(), Length::kAll);
  for (const Run& run : bundle.runs()) {
    text += fmt::format("\nRun {}, captured by tvtriage {}\n{}", run.id,
                        printable_line(run.tvtriage_version), run_text(run));
  }
  for (const auto& [id, task] : bundle.tasks()) {
    text += fmt::format("\nTask {}: {}\n{}", id, printable_line(task.name),
                        prose_row("Target", target_text(task.target)));
  }
  return text;
}

}  // namespace tvtriage
