#include "cli/skip.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/bundles.h"
#include "cli/terminal.h"

namespace tvtriage::cli {
namespace {

// The signature of `tuner-rejected` knows it.
constexpr std::string_view kSkipped = "--skip left this config out: ";

// Empty if it did the run no harm.
std::string harm_done_by(const Bundle& bundle, const Candidate& candidate, const Run& run) {
  if (candidate.outcome == Outcome::kPassed) return "";
  if (candidate.outcome == Outcome::kUnfinished) {
    if (!candidate.step) return "";
    const bool has_stalled = !run.stalls.empty() && !run.stalls.back().ended;
    return has_stalled ? "it hung" : "it was in progress when its run was stopped";
  }
  // So that the latest bundle is all that the next run needs.
  const std::string error = bundle.read(candidate.files, file_name::kError);
  if (error.starts_with(kSkipped)) return std::string(trim(error.substr(kSkipped.size())));
  if (candidate.worker.known()) return "its process " + describe(candidate.worker);
  return candidate.worker.ended_run ? "its error ended the run" : "";
}

void add_configs(const std::string& path, Json& configs) {
  const Bundle bundle = open_bundle(path);
  const std::map<std::int64_t, Task> tasks = bundle.tasks();
  std::map<std::int64_t, Run> runs;
  for (const Run& run : bundle.runs()) runs[run.id] = run;
  bool has_any = false;
  bundle.for_each_candidate([&](const Candidate& candidate) {
    const Task& task = tasks.at(candidate.task);
    const std::string harm = harm_done_by(bundle, candidate, runs[task.run]);
    if (harm.empty()) return;
    has_any = true;
    const Tuner* tuner = tuner_of(task);
    if (tuner == nullptr || !tuner->can_skip) {
      throw Error("--skip: the candidates of {} cannot be left out",
                  task.tuner.empty() ? "this tuner" : task.tuner);
    }
    Json config = {{"kernel", candidate.entry.empty() ? task.name : candidate.entry},
                   {"decisions", Json::object()},
                   {"error", std::string(kSkipped) + harm}};
    std::vector<std::string> words;
    for (const auto& [name, value] : candidate.decisions.items()) {
      config["decisions"][name] = value;
      words.push_back(fmt::format("{}={}", name, plain_text(value)));
    }
    if (std::find(configs.begin(), configs.end(), config) != configs.end()) return;
    warn(printable_line(fmt::format("--skip leaves out candidate {} of {}, {} with {}: {}",
                                    candidate.number, path, plain_text(config["kernel"]),
                                    fmt::join(words, ", "), harm)));
    configs.push_back(std::move(config));
  });
  if (!has_any) warn(fmt::format("--skip leaves out nothing: no config crashed or hung {}", path));
}

}  // namespace

Json configs_to_skip(const std::vector<std::string>& bundles) {
  Json configs = Json::array();
  for (const std::string& path : bundles) add_configs(path, configs);
  return configs;
}

}  // namespace tvtriage::cli
