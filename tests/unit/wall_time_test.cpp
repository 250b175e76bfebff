#include "triage/diagnosis/wall_time.h"

#include "support.h"

namespace tvtriage {
namespace {

TEST(WallTime, AMomentCountsOnceAndAPauseIsTheNextTasksSearch) {
  RunTimeline timeline;
  // Two builds overlap, and the second candidate waits while the first runs.
  timeline.add({.task = 1,
                .built = 104,
                .ended = 108,
                .build_seconds = 3,
                .connect_seconds = 1,
                .device_seconds = 2});
  timeline.add({.task = 1,
                .built = 105,
                .ended = 110,
                .build_seconds = 3,
                .connect_seconds = 4,
                .device_seconds = 1});
  timeline.add({.task = 2, .built = 120, .build_seconds = 4});
  const std::map<std::int64_t, WallTime> times = timeline.wall_times(100);
  EXPECT_EQ(times.at(1).search, 1);
  EXPECT_EQ(times.at(1).build, 4);
  EXPECT_EQ(times.at(1).waiting, 2);
  EXPECT_EQ(times.at(1).running, 3);
  EXPECT_EQ(times.at(2).search, 6);
  EXPECT_EQ(times.at(2).build, 4);
}

TEST(WallTime, AnOlderBundleThatLacksTheMomentsOfBuildsHasNone) {
  RunTimeline timeline;
  timeline.add({.task = 1, .ended = 108, .build_seconds = 3, .device_seconds = 2});
  EXPECT_TRUE(timeline.wall_times(100).empty());
}

}  // namespace
}  // namespace tvtriage
