#include "tuners/kernel_tuner/logs/console.h"

#include <re2/re2.h>

#include "base/text.h"

namespace tvtriage::kernel_tuner {
namespace {

constexpr std::string_view kReason = " reason: ";

Feature printed_feature(std::string name, const std::string& value) {
  static const RE2 number(R"((-?\d+(?:\.\d+)?))");
  Feature feature{std::move(name)};
  if (!RE2::FullMatch(value, number, &feature.number)) feature.text = value;
  return feature;
}

// `failure` is left empty if the line has no time.
std::optional<Trial> printed_trial(std::string_view text) {
  static const RE2 parameter(R"((\w+)=([^,=]+)(?:, |$))");
  static const RE2 milliseconds(R"((\d+\.\d{3})\d*(?:ms)?)");
  re2::StringPiece rest(text.data(), text.size());
  Trial trial{.seconds = -1};
  for (std::string name, value; RE2::Consume(&rest, parameter, &name, &value);) {
    trial.failure = failure_marked_by(value);
    if (!trial.failure.empty()) return trial;
    if (name == "time") {
      if (!RE2::FullMatch(value, milliseconds, &trial.seconds)) return std::nullopt;
      trial.seconds /= 1000;
      return trial;
    }
    trial.parameters.push_back(printed_feature(name, value));
  }
  return rest.empty() ? std::optional(trial) : std::nullopt;
}

std::vector<std::string> names_of(const Trial& trial) {
  std::vector<std::string> names;
  names.reserve(trial.parameters.size());
  for (const Feature& each : trial.parameters) names.push_back(each.name);
  return names;
}

}  // namespace

bool Console::take_line(const Line& line) {
  const std::string_view text = trim(line.text);
  if (text.starts_with("Using:")) {
    finish();
    is_in_run_ = true;
    is_in_summary_ = false;
    names_.clear();
    return false;
  }
  if (text.starts_with("skipping config ") && contains(text, kReason)) {
    take_reason(line);
    return true;
  }
  if (starts_with_any(text, {"best performing configuration", "BEST PERFORMING CONFIGURATION",
                             "no results to report"})) {
    is_in_summary_ = true;
    return false;
  }
  return (is_in_run_ || text.starts_with("block_size_")) && take_config(line);
}

bool Console::take_config(const Line& line) {
  std::optional<Trial> trial = printed_trial(trim(line.text));
  if (!trial || trial->parameters.empty()) return false;
  if (is_in_summary_) return true;
  trial->line = line.number;
  const bool has_time = trial->seconds >= 0;
  const bool is_bare = !has_time && trial->failure.empty();
  if (is_bare) trial->failure = "Kernel Tuner gave it no time";
  if (names_of(*trial) != names_) {
    if (is_bare && !skipped_) return hold(std::move(*trial));
    begin_task(names_of(*trial));
  }
  if (skipped_ && !has_time) {
    skipped_->parameters = std::move(trial->parameters);
    trial = std::exchange(skipped_, std::nullopt);
  }
  add_skipped();
  trials_.add(*trial);
  return true;
}

bool Console::hold(Trial trial) {
  constexpr std::size_t kMostHeld = 100'000;
  if (is_in_run_ && names_.empty() && held_.size() < kMostHeld) held_.push_back(std::move(trial));
  return false;
}

void Console::begin_task(std::vector<std::string> names) {
  names_ = std::move(names);
  trials_.begin_task("");
  for (const Trial& each : std::exchange(held_, {})) {
    if (names_of(each) == names_) trials_.add(each);
  }
}

void Console::finish() {
  // Every config has failed.
  const auto first = std::find_if(held_.begin(), held_.end(), [](const Trial& each) {
    const std::vector<std::string> names = names_of(each);
    return std::find(names.begin(), names.end(), "block_size_x") != names.end();
  });
  if (first != held_.end()) begin_task(names_of(*first));
  held_.clear();
  add_skipped();
  // A crash prints nothing.
  if (is_in_run_ && !names_.empty() && !is_in_summary_)
    trials_.note_unread(
        "Kernel Tuner's output ends before its best config, so the run may have crashed or been "
        "stopped.");
}

void Console::take_reason(const Line& line) {
  if (skipped_ && line.text == skipped_text_) return;  // The first config is tried twice.
  add_skipped();
  skipped_text_ = line.text;
  const std::string_view reason = trim(line.text.substr(line.text.find(kReason)));
  skipped_ = {.failure = "Kernel Tuner skipped it, " + clip(reason, 60), .line = line.number};
}

void Console::add_skipped() {
  if (skipped_) trials_.add(*skipped_);
  skipped_.reset();
}

}  // namespace tvtriage::kernel_tuner
