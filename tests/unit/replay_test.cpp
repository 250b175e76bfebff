#include "replay/buffers.h"
#include "replay/replay_verdict.h"
#include "support.h"

namespace tvtriage {
namespace {

ObservedEnd failed_in(Step step, std::string error, const ProcessEnd& process = {}) {
  const Diagnosis diagnosis = diagnose({step, std::move(error), "", process}, Catalogue::builtin());
  return {false, step, process, diagnosis, diagnosis};
}

TEST(ReplayVerdict, FollowsFromTheTwoEndsAndThePlace) {
  const ObservedEnd passed{.passed = true, .step = Step::kRun};
  const ObservedEnd lost = failed_in(Step::kRun, "the server closed the connection");
  const ObservedEnd crash = failed_in(Step::kRun, "", {.signal = "SIGSEGV"});
  const ObservedEnd symbol = failed_in(Step::kRun, "m.so: undefined symbol: f", {.exit_code = 127});
  const ObservedEnd foreign = failed_in(Step::kLoad, "ld: Relocations in generic ELF (EM: 183)");

  EXPECT_EQ(replay_verdict(crash, passed, {}), Verdict::kPassed);
  EXPECT_EQ(replay_verdict(passed, crash, {}), Verdict::kDifferentFailure);
  EXPECT_EQ(replay_verdict(lost, crash, {}), Verdict::kReproduced);
  EXPECT_EQ(replay_verdict(crash, symbol, {}), Verdict::kDifferentFailure);
  EXPECT_EQ(replay_verdict(lost, symbol, {}), Verdict::kReproduced);
  EXPECT_EQ(replay_verdict(lost, symbol, {.stands_in_for_device = true}),
            Verdict::kDifferentFailure);
  EXPECT_EQ(replay_verdict(lost, failed_in(Step::kUpload, "the server closed the connection"), {}),
            Verdict::kDifferentFailure);
  EXPECT_EQ(replay_verdict(foreign, foreign, {.lacks_device = true}), Verdict::kReproduced);
  EXPECT_EQ(replay_verdict(passed, foreign, {}), Verdict::kNotRun);
  EXPECT_EQ(replay_verdict(passed, crash, {.lacks_device = true}), Verdict::kNotRun);
}

TEST(Buffers, AnUncheckedRunGetsOnes) {
  EXPECT_EQ(ones({"float32", {2}}), std::string("\0\0\x80\x3F\0\0\x80\x3F", 8));
  EXPECT_EQ(ones({"float16", {}}), std::string("\0\x3C", 2));
  EXPECT_EQ(ones({"int8x4", {2}}), std::string(8, '\1'));
  EXPECT_EQ(ones({"float8_e5m2", {1}}), std::string(1, '\0'));
  EXPECT_THAT(error_of([] { size_of({"float32", {1LL << 40, 1LL << 40}}); }), HasSubstr("2 GiB"));
}

}  // namespace
}  // namespace tvtriage
