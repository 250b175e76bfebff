#include <iostream>
#include <random>

#include "logs.h"
#include "report/attribution_report.h"
#include "triage/comparison/attribute.h"

namespace tvtriage {
namespace {

using Config = std::vector<int>;
using Fails = std::function<bool(const Config&, int)>;

// A search space of knobs that each take some powers of two.
class Space {
 public:
  explicit Space(unsigned seed) : random_(seed), levels_(6 + pick(15)) {
    for (int& levels : levels_) levels = 2 + pick(6);
    configs_.resize(100 + pick(500));
    for (Config& config : configs_) {
      for (const int levels : levels_) config.push_back(1 << pick(levels));
    }
  }

  int pick(std::size_t count) { return static_cast<int>(random_() % count); }
  const std::vector<Config>& configs() const { return configs_; }

  Condition any_condition() {
    const int knob = pick(levels_.size());
    return {std::to_string(knob), Condition::Test(pick(4)),
            static_cast<double>(1 << pick(levels_[knob]))};
  }

  // Candidates take turns on three devices.
  std::vector<Attribution> attribute_when(const Fails& fails) const {
    Samples samples("candidate");
    int number = 0;
    for (const Config& config : configs_) {
      Features features;
      for (const int value : config)
        features.push_back({std::to_string(features.size()), 1.0 * value});
      ++number;
      samples.add(number, fails(config, number) ? 0 : Row::kPassed,
                  {"t", "t", "phone-" + std::to_string(number % 3)}, features);
    }
    return attribute(samples)[0];
  }

 private:
  std::mt19937 random_;
  std::vector<int> levels_;
  std::vector<Config> configs_;
};

bool holds_for(const Attribution& rule, const Config& config) {
  const auto is_met = [&](const Condition& condition) {
    const double value = config[std::stoi(condition.feature)];
    const std::array results = {value > condition.number, value < condition.number,
                                value == condition.number, value != condition.number};
    return results.at(static_cast<std::size_t>(condition.test));
  };
  return rule.either ? std::any_of(rule.conditions.begin(), rule.conditions.end(), is_met)
                     : std::all_of(rule.conditions.begin(), rule.conditions.end(), is_met);
}

// Any rule under which at least ten candidates fail and ten pass.
Attribution planted_rule(Space& space, std::size_t conditions) {
  for (;;) {
    Attribution rule{.either = space.pick(2) == 0};
    while (rule.conditions.size() < conditions) rule.conditions.push_back(space.any_condition());
    const auto failures =
        std::count_if(space.configs().begin(), space.configs().end(),
                      [&](const Config& config) { return holds_for(rule, config); });
    if (failures >= 10 && std::ssize(space.configs()) - failures >= 10) return rule;
  }
}

constexpr int kTrials = 200;

TEST(Attribution, RecoversPlantedRules) {
  for (const std::size_t conditions : {1, 2}) {
    int recovered = 0;
    for (int seed = 0; seed < kTrials; ++seed) {
      Space space(seed);
      const Attribution planted = planted_rule(space, conditions);
      const std::vector<Attribution> found = space.attribute_when(
          [&](const Config& config, int) { return holds_for(planted, config); });
      const auto agrees = [&](const Config& config) {
        return holds_for(found[0], config) == holds_for(planted, config);
      };
      if (found.size() == 1 && found[0].conditions.size() <= conditions &&
          std::all_of(space.configs().begin(), space.configs().end(), agrees))
        ++recovered;
    }
    std::cout << conditions << " conditions: " << recovered << " of " << kTrials << " recovered\n";
    EXPECT_GE(recovered, kTrials * 95 / 100);
  }
}

TEST(Attribution, SaysNothingOfRandomFailures) {
  int claims = 0;
  for (int seed = 0; seed < kTrials; ++seed) {
    Space space(seed);
    const int percent = std::array{1, 3, 10, 50, 90, 98}.at(seed % 6);
    if (!space.attribute_when([&](const Config&, int) { return space.pick(100) < percent; })
             .empty())
      ++claims;
  }
  std::cout << claims << " claims in " << kTrials << " trials\n";
  EXPECT_LE(claims, kTrials * 5 / 100);
}

TEST(Attribution, AFewStrayFailuresChangeOnlyTheCounts) {
  const std::vector<Attribution> found = Space(1).attribute_when(
      [](const Config& config, int number) { return config[0] == 1 || number % 80 == 0; });
  EXPECT_THAT(attribution_text(found.at(0)),
              testing::MatchesRegex(
                  "in t, [0-9]+ of [0-9]+ failures have 0 < 2; none of the [0-9]+ passes does"));
}

TEST(Attribution, NamesADeviceOrAMomentInstead) {
  const Space space(2);
  const auto text_when = [&](const std::function<bool(int)>& fails) {
    const std::vector<Attribution> found =
        space.attribute_when([&](const Config&, int number) { return fails(number); });
    return found.size() == 1 ? attribution_text(found[0]) : "";
  };
  EXPECT_THAT(text_when([](int number) { return number % 3 == 1; }),
              HasSubstr("failures ran on phone-1; none"));
  EXPECT_THAT(text_when([](int number) { return number > 60; }),
              HasSubstr("from candidate 61 on; none of the 60 passes did"));
  EXPECT_THAT(text_when([](int number) { return number > 60 && number <= 80; }),
              HasSubstr("all 20 failures came from candidate 61 to 80;"));
}

TEST(Attribution, AnOutageLeavesTheRuleOfTheOtherFailures) {
  const std::vector<Attribution> found = Space(2).attribute_when(
      [](const Config& config, int number) { return config[0] == 1 || number > 70; });
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].basis, Attribution::Basis::kMoment);
  EXPECT_THAT(attribution_text(found[1]), HasSubstr("have 0 < 2; none"));
}

TEST(Attribution, AFlakyDeviceIsNamedThoughItPassesSome) {
  const std::vector<Attribution> found =
      Space(2).attribute_when([](const Config&, int number) { return number % 6 == 1; });
  EXPECT_EQ(found.at(0).device, "phone-1");
}

TEST(Attribution, ATaskThatAlwaysFailsIsNoMoment) {
  Samples samples("candidate");
  for (int number = 1; number <= 200; ++number) {
    const char* task = number > 100 ? "second" : "first";
    samples.add(number, number > 100 ? 0 : Row::kPassed, {task, task, ""}, {});
  }
  EXPECT_TRUE(attribute(samples)[0].empty());
}

// `line` has placeholders for two factors, and for what says that the trial failed.
std::string rule_in_records(const std::string& line, const char* failed, const char* passed) {
  std::string records;
  for (int i = 0; i < 96; ++i) {
    const int factor = 1 << (i % 6);
    records += replaced(replaced(replaced(line, "OTHER", std::to_string(i % 7)), "FACTOR",
                                 std::to_string(factor)),
                        "RESULT", factor > 8 ? failed : passed) +
               "\n";
  }
  return attribution_text(triage_of_log(records).findings.at(0).attributions.at(0));
}

TEST(Attribution, WorksOnEachTunersRecords) {
  EXPECT_EQ(
      rule_in_records(
          R"({"input": ["cuda", "conv", [3], {}], "config": {"entity": [["tile_x", "sp", [-1, FACTOR]], ["order", "re", [OTHER, 1]]]}, "result": [[1], RESULT, 1, 1]})",
          "4", "0"),
      "in conv [3], all 32 failures have tile_x[1] > 8; none of the 64 passes does");
  EXPECT_THAT(
      rule_in_records(
          R"({"i": ["cuda", "conv", [], {}, [], {"e": [["unroll", "ot", FACTOR]]}], "r": [[1], RESULT, 1, 1], "v": 0.1})",
          "4", "0"),
      HasSubstr("unroll > 8"));
  EXPECT_THAT(
      rule_in_records(
          R"({"i": [["w", "cuda"], [[], [["SP", 1, 0, 64, [OTHER], 1], ["SP", 1, 2, 64, [1, FACTOR], 1]]]], "r": [[1], RESULT, 1, 1], "v": "v0.6"})",
          "4", "0"),
      HasSubstr("split_2[1] > 8"));
  EXPECT_THAT(
      rule_in_records(
          R"([0, [[[["SamplePerfectTile", [], [], []]], [[0, [OTHER, FACTOR]]]], [RESULT], {}, []]] )",
          "1e10", "0.1"),
      HasSubstr("tile_1[1] > 8"));
}

}  // namespace
}  // namespace tvtriage
