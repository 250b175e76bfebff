#include "capture/stall_watch.h"

#include "support.h"

namespace tvtriage {
namespace {

class StallWatchTest : public testing::Test {
 protected:
  // The seconds after which a stall is given, or -1 if none is in that time.
  int seconds_to_stall(int most) {
    for (int second = 1; second <= most; ++second) {
      used += is_busy ? 1 : 0;
      stall = watch.check({activity, expects_progress, is_tuning, [this] { return used; }}, 1);
      if (stall) return second;
    }
    return -1;
  }

  void begin(std::int64_t candidate, Step step, double task_limit = 0, double limit = 0) {
    activity.steps[candidate] = {step, 0, true, task_limit, limit, ++activity.moves};
  }

  Activity activity;
  StallWatch watch{std::nullopt};
  std::optional<Stall> stall;
  bool expects_progress = true;
  bool is_tuning = true;
  bool is_busy = false;
  double used = 0;
};

TEST_F(StallWatchTest, AWaitOnTheTrackerIsGivenOnceAfterThirtySeconds) {
  begin(3, Step::kConnect);
  activity.tracker_waits["w"] = {"127.0.0.1:9190", "baord", 0, 3};
  EXPECT_EQ(seconds_to_stall(100), 30);
  EXPECT_EQ(stall->key, "baord");
  EXPECT_EQ(stall->waiters.at(0).candidate, 3);
  EXPECT_EQ(seconds_to_stall(5000), -1);
  EXPECT_TRUE(watch.is_stalled());
  ++activity.grants;
  seconds_to_stall(1);
  EXPECT_FALSE(watch.is_stalled());
}

TEST_F(StallWatchTest, WaitsThatTheTunerCutsShortAddUp) {
  for (int candidate = 1; candidate <= 3; ++candidate) {
    activity.steps.clear();
    begin(candidate, Step::kConnect, 10, 10);
    activity.tracker_waits = {{std::to_string(candidate), {"127.0.0.1:9190", "board"}}};
    EXPECT_EQ(seconds_to_stall(10), candidate == 3 ? 10 : -1);
  }
}

TEST_F(StallWatchTest, WaitingForADeviceThatTheRunItselfUsesIsNoStall) {
  begin(1, Step::kRun, 600, 600);
  begin(2, Step::kConnect);
  activity.tracker_waits["w"] = {"127.0.0.1:9190", "board", 0, 2};
  EXPECT_EQ(seconds_to_stall(600), -1);
}

TEST_F(StallWatchTest, AStepIsStuckOnlyWellPastItsOwnLimitThoughOthersGoOn) {
  begin(1, Step::kRun, 1000, 1000);
  EXPECT_EQ(seconds_to_stall(1020), -1);
  begin(2, Step::kBuild);
  EXPECT_EQ(seconds_to_stall(100), 11);
  EXPECT_EQ(stall->kind, Stall::Kind::kPastLimit);
}

TEST_F(StallWatchTest, SilenceCountsFromTheEndOfTheTasksLimit) {
  begin(1, Step::kBuild, 100);
  EXPECT_NEAR(seconds_to_stall(1000), 400, 2);
  EXPECT_EQ(stall->kind, Stall::Kind::kSilence);
}

TEST_F(StallWatchTest, ABusyTunerGetsFourTimesAsLong) {
  is_busy = true;
  EXPECT_NEAR(seconds_to_stall(2000), 1200, 2);
}

TEST_F(StallWatchTest, AScriptMayComputeForEverBeforeItTunesButNotSleep) {
  is_busy = true;
  is_tuning = false;
  EXPECT_EQ(seconds_to_stall(6000), -1);
  is_busy = false;
  EXPECT_GT(seconds_to_stall(300), 0);
}

TEST_F(StallWatchTest, ARunThatIsNotTuningIsWatchedOnlyOnRequest) {
  expects_progress = is_tuning = false;
  EXPECT_EQ(seconds_to_stall(6000), -1);
  watch = StallWatch(10);
  EXPECT_NEAR(seconds_to_stall(100), 10, 1);
}

TEST_F(StallWatchTest, TimeSpentSuspendedDoesNotCountAndZeroTurnsItOff) {
  begin(1, Step::kRun, 10, 10);
  for (int check = 0; check < 2; ++check)
    EXPECT_FALSE(watch.check({activity, true, true, [] { return 0.0; }}, 3600));
  watch = StallWatch(0);
  EXPECT_EQ(seconds_to_stall(6000), -1);
}

}  // namespace
}  // namespace tvtriage
