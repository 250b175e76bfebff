#include "triage/comparison/rule_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

namespace tvtriage {
namespace {

using Code = Column::Code;
using Test = Condition::Test;
using Rows = std::vector<std::uint32_t>;

// Limits on the search for two-condition rules: the cells that it may read over all tasks, and the
// number of first conditions that it tries regardless.
constexpr std::size_t kPairBudget = 15'000'000;
constexpr std::size_t kLeastStarts = 6;
constexpr double kTie = 1e-9;

struct Split {
  std::size_t column = 0;
  Test test = Test::kAbove;
  Code code = Column::kAbsent;
  Separation counts;  // of the whole rule that it is part of
  double gain = 0;
};

struct Rule {
  std::vector<Split> splits;
  bool either = false;

  const Split& last() const { return splits.back(); }
};

class RuleSearch {
 public:
  RuleSearch(const Samples& samples, const TaskSamples& task, int outcome,
             const std::vector<Stretch>& left_out)
      : columns_(task.columns),
        all_rows_(samples.rows().size()),
        tasks_(static_cast<double>(samples.tasks().size())),
        failed_(task.rows.size()) {
    for (std::uint32_t row = 0; row < task.rows.size(); ++row) {
      const Row& sample = samples.rows()[task.rows[row]];
      const int own = sample.outcome;
      if (own != outcome && own != Row::kPassed) continue;
      if (any_holds(left_out, sample)) continue;
      rows_.push_back(row);
      failed_[row] = own == outcome ? 1 : 0;
      ++(own == outcome ? none_.failures : none_.passes);
    }
  }

  std::optional<Attribution> run() {
    if (none_.failures == 0 || none_.passes == 0) return std::nullopt;
    index_columns();
    std::vector<Split> singles;
    singles.reserve(varying_.size());
    for (const std::size_t column : varying_) singles.push_back(best_in(column, rows_, none_));
    if (singles.empty()) return std::nullopt;
    // Of equals, the earlier column wins: resources come before knobs.
    std::stable_sort(singles.begin(), singles.end(),
                     [](const Split& a, const Split& b) { return a.gain > b.gain; });
    const Split& single = singles.front();
    const Separation perfect{none_.failures, none_.failures, 0, none_.passes};
    if (single.counts.errors() > 0 && perfect.is_beyond_chance(tests_ * tests_)) {
      const Rule pair = best_pair(singles);
      // A second condition must gain more than picking it from all conditions would by luck.
      const double price = std::log(tests_) + (pair.last().counts.errors() == 0 ? 0 : 2);
      if (pair.last().gain > single.gain + price && holds(pair.last(), tests_ * tests_))
        return described(pair);
      if (!holds(single, tests_) && pair.last().counts.is_beyond_chance(tests_ * tests_))
        return narrower_pair(singles);
    }
    return holds(single, tests_) ? std::optional(described({{single}})) : std::nullopt;
  }

 private:
  // The best fit may take in a few passes too many, where a narrower rule could be stated.
  std::optional<Attribution> narrower_pair(const std::vector<Split>& singles) {
    wants_sharp_ = true;
    const Rule pair = best_pair(singles);
    return holds(pair.last(), tests_ * tests_) ? std::optional(described(pair)) : std::nullopt;
  }

  // The significance test allows for the number of tasks: each is another chance of a lucky rule.
  bool holds(const Split& split, double tests) const {
    return split.counts.is_sharp() && split.counts.is_beyond_chance(tests * tasks_);
  }

  // Whether a condition can begin a pair. Adding "and" only removes matches, so it must cover most
  // failures already; "or" only adds matches, so it must exclude most passes.
  static bool may_start(const Separation& counts, bool either) {
    return counts.failures_matching > 0 &&
           (either ? 2 * counts.passes_matching <= counts.passes
                   : 2 * counts.failures_matching >= counts.failures);
  }

  void index_columns() {
    orders_.resize(columns_.size());
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const Column& column = columns_[index];
      const bool is_ever_absent = std::find(column.codes.begin(), column.codes.end(),
                                            Column::kAbsent) != column.codes.end();
      const std::size_t levels = column.values.size() - (is_ever_absent ? 0 : 1);
      if (levels < 2) continue;
      varying_.push_back(index);
      tests_ += levels == 2 ? 2 : 4.0 * static_cast<double>(levels) - 6;
      std::vector<Code>& order = orders_[index];
      order.resize(column.values.size() - 1);
      std::iota(order.begin(), order.end(), 1);
      std::sort(order.begin(), order.end(),
                [&](Code a, Code b) { return column.values[a].number < column.values[b].number; });
    }
  }

  // The best condition on one column for `rows`. `settled` has the counts from all other rows.
  Split best_in(std::size_t index, const Rows& rows, const Separation& settled) {
    const Column& column = columns_[index];
    histogram_.assign(column.values.size(), {});
    for (const std::uint32_t row : rows) ++histogram_[column.codes[row]][failed_[row]];
    Split best{index};
    const auto consider = [&](Test test, Code code, std::int64_t passes, std::int64_t failures) {
      Separation counts = settled;
      counts.failures_matching += failures;
      counts.passes_matching += passes;
      if (const double gain = counts.gain();
          gain > best.gain + kTie && (!wants_sharp_ || counts.is_sharp()))
        best = {index, test, code, counts, gain};
    };
    std::int64_t passes = 0;
    std::int64_t failures = 0;
    for (const Code code : orders_[index]) {
      passes += histogram_[code][0];
      failures += histogram_[code][1];
    }
    std::int64_t passes_below = 0;
    std::int64_t failures_below = 0;
    for (const Code code : orders_[index]) {
      const auto [own_passes, own_failures] = histogram_[code];
      if (own_passes + own_failures == 0 || !column.code_of_text.empty()) continue;
      consider(Test::kBelow, code, passes_below, failures_below);
      passes_below += own_passes;
      failures_below += own_failures;
      consider(Test::kAbove, code, passes - passes_below, failures - failures_below);
    }
    for (const Code code : orders_[index]) {
      const auto [own_passes, own_failures] = histogram_[code];
      if (own_passes + own_failures == 0) continue;
      consider(Test::kIs, code, own_passes, own_failures);
      consider(Test::kIsNot, code, passes - own_passes, failures - own_failures);
    }
    return best;
  }

  bool matches(const Split& split, std::uint32_t row) const {
    const Column& column = columns_[split.column];
    const Code code = column.codes[row];
    if (code == Column::kAbsent) return false;
    if (split.test == Test::kIs || split.test == Test::kIsNot)
      return (code == split.code) == (split.test == Test::kIs);
    const double value = column.values[code].number;
    const double bound = column.values[split.code].number;
    return split.test == Test::kAbove ? value > bound : value < bound;
  }

  Split best_partner(const Split& first, bool either, const std::vector<std::size_t>& columns) {
    Rows open;
    Separation settled = none_;
    for (const std::uint32_t row : rows_) {
      if (matches(first, row) != either) {
        open.push_back(row);
      } else if (either) {
        ++(failed_[row] != 0 ? settled.failures_matching : settled.passes_matching);
      }
    }
    Split best;
    for (const std::size_t column : columns) {
      if (const Split split = best_in(column, open, settled); split.gain > best.gain + kTie)
        best = split;
    }
    return best;
  }

  // Each condition is refitted given the other, since the best threshold alone may not be the best
  // in a pair.
  Rule best_pair(const std::vector<Split>& singles) {
    const std::size_t starts = std::max(kLeastStarts, kPairBudget / (all_rows_ * varying_.size()));
    Rule best{{Split()}};
    for (const Split& start : std::span(singles).first(std::min(starts, singles.size()))) {
      for (const bool either : {false, true}) {
        if (!may_start(start.counts, either)) continue;
        Split second = best_partner(start, either, varying_);
        if (second.gain == 0) continue;
        const Split first = best_partner(second, either, {start.column});
        second = best_partner(first, either, {second.column});
        if (second.gain > best.last().gain + kTie) best = {{first, second}, either};
      }
    }
    return best;
  }

  Attribution described(const Rule& rule) const {
    Attribution attribution{.counts = rule.last().counts, .either = rule.either};
    for (const Split& split : rule.splits) {
      const Column& column = columns_[split.column];
      const Feature& value = column.values[split.code];
      attribution.conditions.push_back({column.name, split.test, value.number, value.text});
    }
    return attribution;
  }

  const std::vector<Column>& columns_;
  std::size_t all_rows_;
  double tasks_;
  std::vector<std::uint8_t> failed_;
  Rows rows_;        // the passes, and the failures in question
  Separation none_;  // the totals, with no matches counted
  std::vector<std::size_t> varying_;
  std::vector<std::vector<Code>> orders_;  // each column's codes, by value
  double tests_ = 0;                       // distinct single conditions
  std::vector<std::array<std::int64_t, 2>> histogram_;
  bool wants_sharp_ = false;  // only rules that could be stated are considered
};

}  // namespace

bool any_holds(const std::vector<Stretch>& stretches, const Row& row) {
  return std::any_of(stretches.begin(), stretches.end(),
                     [&](const Stretch& each) { return each.holds(row); });
}

std::optional<Attribution> find_rule(const Samples& samples, const TaskSamples& task, int outcome,
                                     const std::vector<Stretch>& left_out) {
  std::optional<Attribution> rule = RuleSearch(samples, task, outcome, left_out).run();
  if (rule) rule->task = task.name;
  return rule;
}

Attribution test_limit(const Samples& samples, const TaskSamples& task, int outcome,
                       const std::string& feature, double limit) {
  Attribution rule{.task = task.name, .conditions = {{feature, Test::kAbove, limit}}};
  const auto index = task.column_of_name.find(feature);
  if (index == task.column_of_name.end()) return rule;
  const Column& column = task.columns[index->second];
  for (std::size_t row = 0; row < task.rows.size(); ++row) {
    const int own = samples.rows()[task.rows[row]].outcome;
    if ((own != outcome && own != Row::kPassed) || column.codes[row] == Column::kAbsent) continue;
    ++(own == outcome ? rule.counts.failures : rule.counts.passes);
    if (column.values[column.codes[row]].number <= limit) continue;
    ++(own == outcome ? rule.counts.failures_matching : rule.counts.passes_matching);
  }
  return rule;
}

}  // namespace tvtriage
