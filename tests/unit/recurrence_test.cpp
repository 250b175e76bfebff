#include "report/recurrence_report.h"
#include "support.h"
#include "triage/diagnosis/saved_replays.h"

namespace tvtriage {
namespace {

class RecurrenceTest : public testing::Test {
 protected:
  RecurrenceTest() { bundle_.put(Task{.id = 1}); }

  void record(Step step, const std::string& error, const std::string& address = "a:1") {
    Candidate candidate{.number = bundle_.last_number() + 1,
                        .task = 1,
                        .outcome = error.empty() ? Outcome::kPassed : Outcome::kFailed,
                        .step = step,
                        .device = DeviceRecord(Json{{"address", address}})};
    if (!error.empty()) candidate.files["error.txt"] = bundle_.put_file(error);
    bundle_.put(candidate);
  }

  // A letter for each attempt's device: a capital if it failed.
  std::string pattern(std::string_view outcomes) {
    std::vector<Attempt> attempts;
    for (const char letter : outcomes) {
      attempts.push_back({.verdict = Verdict::kPassed,
                          .where = std::string(1, static_cast<char>(std::tolower(letter)))});
      if (std::isupper(letter) != 0) attempts.back().failure.emplace();
    }
    const Candidate last = bundle_.candidate(bundle_.last_number());
    const auto recurrence = recurrence_of(attempts, bundle_, last, Catalogue::builtin());
    return recurrence ? recurrence_text(*recurrence) : "";
  }

  static constexpr const char* kLost = "the server closed the connection";
  static constexpr const char* kIllegal = "CUDA: an illegal memory access was encountered";

 private:
  Bundle bundle_ = Bundle::create_temporary("test");
};

TEST_F(RecurrenceTest, ADeviceIsBlamedOnlyBeyondChance) {
  record(Step::kRun, kLost);
  EXPECT_EQ(pattern("A"), "");
  EXPECT_EQ(pattern("AB"), "always fails: failed 2 of 2 times");
  EXPECT_EQ(pattern("ab"), "never fails on a and b: failed 0 of 2 times");
  EXPECT_EQ(pattern("Abab"), "flaky: failed 1 of 4 times");
  EXPECT_THAT(pattern("AbAb"), HasSubstr("flaky, or tied to a"));
  EXPECT_EQ(pattern("AbAbAb"), "fails only on a: failed 3 of 6 times");
}

TEST_F(RecurrenceTest, AVictimOfAServerThatAnEarlierKernelEnded) {
  record(Step::kRun, "");
  record(Step::kRun, kLost);
  record(Step::kRun, "", "b:1");
  record(Step::kConnect, "TimeoutError");
  record(Step::kConnect, "TimeoutError");
  EXPECT_THAT(pattern("aa"), HasSubstr("victim of candidate 2"));
  EXPECT_THAT(pattern("aA"), HasSubstr("flaky"));
}

TEST_F(RecurrenceTest, AVictimOfAStickyError) {
  record(Step::kRun, kIllegal);
  record(Step::kAllocate, kIllegal);
  EXPECT_THAT(pattern("aa"), HasSubstr("victim of candidate 1"));
}

TEST_F(RecurrenceTest, NoVictimAfterAPassOrOfItsOwnCrash) {
  record(Step::kRun, kLost);
  record(Step::kRun, kLost);
  EXPECT_THAT(pattern("aa"), HasSubstr("never"));
  record(Step::kRun, "");
  record(Step::kConnect, "TimeoutError");
  EXPECT_THAT(pattern("aa"), HasSubstr("never"));
}

}  // namespace
}  // namespace tvtriage
