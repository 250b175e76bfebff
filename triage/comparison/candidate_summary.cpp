#include "triage/comparison/candidate_summary.h"

#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "triage/comparison/features.h"
#include "triage/comparison/json_features.h"
#include "triage/inspection/kernel_resources.h"

namespace tvtriage {
namespace {

using fast_json::as;
using fast_json::for_each_in;
using fast_json::Value;

void read_decisions(Value decisions, Features& features) {
  DecisionNames names;
  for_each_in(decisions, [&](Value each) {
    const std::string_view given = fast_json::text_of(each["name"]);
    const std::string name =
        given.empty() ? names.next(fast_json::text_of(each["kind"])) : std::string(given);
    const Value value = each[fast_json::exists(each["value"]) ? "value" : "decision"];
    if (value.is_array() && value.at(0).error() == simdjson::SUCCESS && !value.at(0).is_string()) {
      fast_json::add_split(name, value, features);
    } else {
      fast_json::add_value(name, value, features);
    }
  });
}

Amount amount_in(Value value) {
  const auto number = as(value, std::int64_t{-1});
  return number >= 0 && number <= kMaxAmount ? Amount(number) : std::nullopt;
}

class SummaryReader {
 public:
  explicit SummaryReader(const Bundle& bundle) : bundle_(bundle) {}

  const CandidateSummary& read(std::int64_t number, std::string_view text) {
    const Value record = parser_.parse(text.data(), text.size());
    const Value kernel_resources = record["measures"];
    const bool is_sound = as(record["number"], std::int64_t{0}) == number &&
                          record["task"].is_int64() && record["outcome"].is_string();
    if (!is_sound) bundle_.candidate(number);  // throws an error that describes the damage
    summary_.number = number;
    summary_.task = as(record["task"], std::int64_t{0});
    summary_.batch = as(record["batch"], std::int64_t{0});
    summary_.thinning = static_cast<Thinning>(as(record["thinned"], std::uint64_t{0}));
    read_result(record);
    read_times(record);
    read_device(record["device"]);
    summary_.kernels.clear();
    summary_.features.clear();
    summary_.linkage = 0;
    if (summary_.outcome == Outcome::kUnfinished || summary_.thinning >= Thinning::kOutcomeOnly)
      return summary_;
    if (as(kernel_resources["reader"], std::int64_t{0}) == kResourcesVersion) {
      read_resources(kernel_resources);
    } else {
      read_resources(second_parser_.parse(dump_json(
          measure_resources(bundle_, bundle_.task(summary_.task), bundle_.candidate(number)))));
    }
    add_resources(summary_.kernels, summary_.features);
    read_decisions(record["decisions"], summary_.features);
    return summary_;
  }

 private:
  void read_result(Value record) {
    try {
      const Value step = record["step"];
      summary_.outcome = outcome_named(as(record["outcome"], std::string_view("unfinished")));
      summary_.step.reset();
      if (step.is_string()) summary_.step = step_named(fast_json::text_of(step));
      if (summary_.outcome != Outcome::kFailed) return;
      summary_.like = as(record["like"], std::int64_t{0});
      summary_.has_load_step = fast_json::exists(record["step_seconds"]["load"]);
      const std::string worker = fast_json::json_of(record["worker"]);
      summary_.worker = worker.size() > 2 ? parse_json(worker).get<ProcessEnd>() : ProcessEnd();
    } catch (const Error& error) {
      throw Error("{}: damaged: candidate {}: {}", bundle_.label(), summary_.number, error.what());
    }
  }

  void read_times(Value record) {
    summary_.run_seconds = fast_json::mean_of(record["run_seconds"]);
    const Value session = record["session"];
    summary_.built = as(session["built"], 0.0);
    summary_.ended = as(session["ended"], 0.0);
    summary_.build_seconds = summary_.connect_seconds = summary_.device_seconds = 0;
    simdjson::dom::object steps;
    if (record["step_seconds"].get(steps) != simdjson::SUCCESS) return;
    for (auto [step, seconds] : steps) {
      (step == "build"     ? summary_.build_seconds
       : step == "connect" ? summary_.connect_seconds
                           : summary_.device_seconds) +=
          as(Value(std::move(seconds)), 0.0);  // NOLINT(performance-move-const-arg)
    }
  }

  void read_device(Value device) {
    const auto [known, is_new] = devices_.try_emplace(fast_json::json_of(device));
    if (is_new) known->second = bundle_.candidate(summary_.number).device;
    summary_.device = &known->second;
  }

  void read_resources(Value kernel_resources) {
    for_each_in(kernel_resources["kernels"], [&](Value row) {
      summary_.kernels.push_back(
          {.static_shared_bytes = amount_in(row.at(1)),
           .dynamic_shared_bytes = amount_in(row.at(2)),
           .threads = amount_in(row.at(3)),
           .grid = {amount_in(row.at(4)), amount_in(row.at(5)), amount_in(row.at(6))}});
    });
    summary_.linkage =
        std::hash<std::string_view>()(fast_json::text_of(kernel_resources["linkage"]));
  }

  const Bundle& bundle_;
  simdjson::dom::parser parser_;
  simdjson::dom::parser second_parser_;
  std::unordered_map<std::string, DeviceRecord> devices_;
  CandidateSummary summary_;
};

}  // namespace

void for_each_summary(const Bundle& bundle, const CandidateRanges& ranges,
                      const std::function<void(const CandidateSummary&)>& visit) {
  SummaryReader reader(bundle);
  for (const auto& [first, last] : ranges) {
    bundle.for_each_record(first, last, [&](std::int64_t number, std::string_view record) {
      visit(reader.read(number, record));
    });
  }
}

void for_each_list_entry(const Bundle& bundle, const CandidateRanges& ranges,
                         const std::function<void(Candidate&)>& visit) {
  simdjson::dom::parser parser;
  Candidate entry;
  const auto read = [&](std::int64_t number, std::string_view text) {
    const Value record = parser.parse(text.data(), text.size());
    const std::string_view outcome = fast_json::text_of(record["outcome"]);
    // Its files tell how far an unfinished one has got.
    if (outcome != "passed" && outcome != "failed") {
      Candidate whole = bundle.candidate(number);
      return visit(whole);
    }
    entry.number = number;
    entry.task = as(record["task"], std::int64_t{0});
    entry.outcome = outcome_named(outcome);
    const Value trial = record["trial"];
    entry.trial = trial.is_int64() ? std::optional(as(trial, std::int64_t{0})) : std::nullopt;
    const std::string_view step = fast_json::text_of(record["step"]);
    entry.step = step.empty() ? std::nullopt : std::optional(step_named(step));
    entry.proposed = as(record["proposed"], 0.0);
    entry.session.ended = as(record["session"]["ended"], 0.0);
    entry.run_seconds.clear();
    for_each_in(record["run_seconds"],
                [&](Value each) { entry.run_seconds.push_back(as(each, 0.0)); });
    entry.step_seconds.clear();
    if (simdjson::dom::object steps; record["step_seconds"].get(steps) == simdjson::SUCCESS) {
      for (const auto [name, seconds] : steps)
        entry.step_seconds.emplace(name,
                                   seconds.is_number() ? seconds.get_double().value_unsafe() : 0);
    }
    visit(entry);
  };
  for (const auto& [first, last] : ranges) bundle.for_each_record(first, last, read);
}

void for_each_pass(const Bundle& bundle, const std::set<std::int64_t>& tasks,
                   const std::function<void(std::int64_t, std::int64_t, const Features&)>& visit) {
  simdjson::dom::parser parser;
  Features decisions;
  bundle.for_each_record(1, bundle.last_number(), [&](std::int64_t number, std::string_view text) {
    if (!contains(text, R"("passed")")) return;
    const Value record = parser.parse(text.data(), text.size());
    const auto task = as(record["task"], std::int64_t{0});
    if (fast_json::text_of(record["outcome"]) != "passed" || !tasks.contains(task)) return;
    decisions.clear();
    read_decisions(record["decisions"], decisions);
    visit(number, task, decisions);
  });
}

Features decision_features(const Decisions& decisions) {
  simdjson::dom::parser parser;
  Features features;
  read_decisions(parser.parse(dump_json(decisions)), features);
  return features;
}

}  // namespace tvtriage
