// Devices that this machine lacks, as their records would describe them.
#include <random>

#include "support.h"
#include "triage/diagnosis/bundle_triage.h"
#include "triage/diagnosis/early_warning.h"

namespace tvtriage {
namespace {

class DiagnoserTest : public testing::Test {
 protected:
  static constexpr const char* kCrash = "Compiler encountered an internal error";

  DiagnoserTest() {
    bundle.put(tvtriage::Run{.ended = 1});
    set_target(16384);
  }

  void set_target(int shared_bytes) {
    bundle.put(Task{
        .id = 1,
        .name = "conv",
        .tuner = "MetaSchedule",
        .target = Target({{"kind", "opencl"}, {"max_shared_memory_per_block", shared_bytes}})});
  }

  std::int64_t add(int floats, const std::string& error = "", int threads = 32) {
    const std::string source = fmt::format("__kernel void k() {{ __local float a[{}]; }}", floats);
    bundle.put(Candidate{
        .number = ++count,
        .task = 1,
        .outcome = error.empty() ? Outcome::kPassed : Outcome::kFailed,
        .step = Step::kRun,
        .launches = Launches(Json::array(
            {{{"kernel", "k"}, {"block", {threads, 1, 1}}, {"dynamic_shared_bytes", 0}}})),
        .device = DeviceRecord(device),
        .files = {{"error.txt", bundle.put_file(error)},
                  {"source/device.cl", bundle.put_file(source)}}});
    return count;
  }

  std::optional<Finding> finish_batch(const std::vector<std::int64_t>& numbers) {
    for (const std::int64_t number : numbers) {
      Candidate candidate = bundle.candidate(number);
      candidate.batch = numbers.front();
      bundle.put(candidate);
    }
    std::optional<EarlyWarning::Warning> given = warning->check(bundle, numbers);
    failures_in_a_row = given ? given->failures_in_a_row : 0;
    return given && failures_in_a_row == 0 ? std::optional(given->finding) : std::nullopt;
  }

  // The length of the streak that a batch of failures is warned of, or 0.
  std::int64_t streak_after_failing(int candidates, const std::string& error) {
    std::vector<std::int64_t> numbers(candidates);
    for (std::int64_t& number : numbers) number = add(8, error);
    finish_batch(numbers);
    return failures_in_a_row;
  }

  Triage triage() const { return triage_bundle(bundle, Catalogue::builtin()); }

  std::vector<std::string> causes() const {
    std::vector<std::string> ids;
    for (const Finding& finding : triage().findings) ids.push_back(finding.diagnosis.cause->id);
    return ids;
  }

  Json device = {{"max_shared_memory_per_block", 32768}, {"max_threads_per_block", 256}};
  Bundle bundle = Bundle::create_temporary("test");
  std::int64_t count = 0;
  std::int64_t failures_in_a_row = 0;
  std::optional<EarlyWarning> warning{std::in_place, Catalogue::builtin(), std::nullopt};
};

TEST_F(DiagnoserTest, EverythingFailingIsWarnedOfOnceWhateverTheCause) {
  EXPECT_EQ(streak_after_failing(2, "KeyError: 3"), 0);
  EXPECT_EQ(streak_after_failing(2, "KeyError: 3"), 4);
  EXPECT_EQ(streak_after_failing(8, "KeyError: 3"), 0);
}

TEST_F(DiagnoserTest, AStreakThatTheRunsFailureRateExplainsIsNoWarning) {
  for (int each = 0; each < 20; ++each) {
    add(8, "KeyError: 3");
    add(8);
  }
  EXPECT_EQ(streak_after_failing(8, "KeyError: 3"), 0);
  EXPECT_EQ(streak_after_failing(8, "KeyError: 3"), 16);
}

TEST_F(DiagnoserTest, ASearchMayRejectManyConfigsBeforeItIsWarnedOf) {
  const std::string rejected = "InstantiationError: Skipped because of invalid gpu kernel";
  EXPECT_EQ(streak_after_failing(64, rejected), 0);
  EXPECT_EQ(streak_after_failing(192, rejected), 256);
}

TEST_F(DiagnoserTest, ATargetsLimitIsNeverTheDevices) {
  device = Json::object();
  add(9000, kCrash);
  EXPECT_THAT(causes(), ElementsAre("device-compiler-crash"));
}

TEST_F(DiagnoserTest, AKernelExactlyAtTheLimitFits) {
  add(8192, kCrash);
  add(8193, kCrash);
  EXPECT_THAT(causes(), ElementsAre("device-compiler-crash", "memory-limit-overflow"));
  EXPECT_EQ(triage().findings[1].diagnosis.confidence, Confidence::kLikely);
}

TEST_F(DiagnoserTest, APassAboveALimitDisprovesIt) {
  add(9000, kCrash);
  add(8500);
  EXPECT_THAT(causes(), ElementsAre("device-compiler-crash"));
  EXPECT_THAT(triage().notes, ElementsAre(HasSubstr("passed with 34,000 bytes")));
}

TEST_F(DiagnoserTest, AMessageThatNamesAnotherCauseStands) {
  add(9000, "ConnectionRefusedError: [Errno 111] Connection refused");
  EXPECT_THAT(causes(), ElementsAre("rpc-connection-failed"));
}

TEST_F(DiagnoserTest, AnUnknownErrorYieldsOnlyIfSmallKernelsDoNotHaveIt) {
  add(9000, "ValueError: odd");
  EXPECT_THAT(causes(), ElementsAre("memory-limit-overflow"));
  add(10, "ValueError: odd");
  EXPECT_THAT(causes(), ElementsAre("unknown"));
}

TEST_F(DiagnoserTest, OpenClsCatchAllBecomesTheLimitThatWasBroken) {
  add(9000, "OpenCL Error, code=-5: CL_OUT_OF_RESOURCES");
  add(10, "OpenCL Error, code=-5: CL_OUT_OF_RESOURCES", 512);
  ASSERT_THAT(causes(), ElementsAre("memory-limit-overflow", "thread-limit-exceeded"));
  EXPECT_EQ(triage().findings[0].diagnosis.facts["requested"], 36000);
  EXPECT_EQ(triage().findings[1].diagnosis.facts["limit"], 256);
}

TEST_F(DiagnoserTest, AnOverstatedTargetIsANoteUntilSomethingFails) {
  set_target(65536);
  add(10);
  EXPECT_TRUE(causes().empty());
  EXPECT_THAT(triage().notes,
              ElementsAre(HasSubstr("`max_shared_memory_per_block` in the target to 32768")));
  add(9000, kCrash);
  EXPECT_THAT(causes(), ElementsAre("target-exceeds-device", "memory-limit-overflow"));
}

TEST_F(DiagnoserTest, ASleepingPhoneShowsInTwoSilentBatchesAfterPasses) {
  const std::string lost = "the server closed the connection";
  const auto silent_batch = [&] { return finish_batch({add(1, lost), add(1, lost)}); };
  EXPECT_FALSE(silent_batch() || silent_batch() || silent_batch()) << "the workload may crash it";
  EXPECT_FALSE(finish_batch({add(1), add(1), add(1), add(1)}));
  EXPECT_FALSE(silent_batch());
  EXPECT_THAT(silent_batch().value().diagnosis.advice, HasSubstr("awake"));
  EXPECT_FALSE(silent_batch());
}

TEST_F(DiagnoserTest, TheTunersOwnMachineIsNeverCalledASilentDevice) {
  device["host"] = "here";
  const std::string slow = "LocalRunner: Timeout, killed after 30 seconds";
  finish_batch({add(1), add(1), add(1), add(1)});
  for (int batch = 0; batch < 3; ++batch) EXPECT_FALSE(finish_batch({add(1, slow), add(1, slow)}));
  EXPECT_EQ(triage().findings.at(0).diagnosis.scope, Scope::kCandidate);
}

TEST_F(DiagnoserTest, EachEarlyWarningIsWhatTriageSaysAtThatMoment) {
  const std::vector<std::string> errors = {"", "undefined symbol: f", "undefined symbol: g",
                                           "the server closed the connection", kCrash};
  int warnings = 0;
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 chance(seed);
    bundle = Bundle::create_temporary("test");
    bundle.put(tvtriage::Run{});
    set_target(16384);
    count = 0;
    warning.emplace(Catalogue::builtin(), std::nullopt);
    for (std::size_t batch = 0, mood = 0; batch < 10; ++batch) {
      if (chance() % 2 == 0) mood = chance() % errors.size();
      const auto next = [&] {
        return add(chance() % 4 == 0 ? 9000 : 1, errors[chance() % 8 == 0 ? 0 : mood]);
      };
      const std::optional<Finding> warned = finish_batch({next(), next(), next(), next()});
      if (!warned) continue;
      ++warnings;
      const std::vector<Finding> findings = triage().findings;
      const auto same = std::find_if(findings.begin(), findings.end(), [&](const Finding& each) {
        return each.diagnosis.same_as(warned->diagnosis);
      });
      ASSERT_NE(same, findings.end()) << "seed " << seed;
      EXPECT_THAT(same->candidates, testing::IsSupersetOf(warned->candidates));
    }
  }
  EXPECT_GT(warnings, 20);
}

TEST_F(DiagnoserTest, AnEarlyWarningNeedsAWholeBatchAndComesOnce) {
  const std::string gone = "RuntimeError: Cannot request phone after 5 retry";
  EXPECT_FALSE(finish_batch({add(1), add(1, gone), add(1, gone)}));
  EXPECT_FALSE(finish_batch({add(1, kCrash), add(1, kCrash)}));
  EXPECT_FALSE(finish_batch({add(1, gone), add(1, "ValueError: odd")}));
  const std::optional<Finding> finding =
      finish_batch({add(1, "the server closed the connection"), add(1, gone), add(1, gone)});
  EXPECT_EQ(finding.value().diagnosis.cause->id, "rpc-no-device");
  EXPECT_FALSE(finish_batch({add(1, gone), add(1, gone)}));
}

TEST_F(DiagnoserTest, ASessionThatIsLostAtItsLimitIsATimeOut) {
  Task task = bundle.task(1);
  const Json config = {{"tracker_host", "host"}, {"session_timeout_sec", 10}};
  task.settings = Settings(Json{{"runner", {{"rpc_config", config}}}});
  bundle.put(task);
  for (const double seconds : {10.1, 10.2, 1.0}) {
    Candidate lost = bundle.candidate(add(8, "Check failed: code == RPCCode::kReturn: code=1"));
    lost.step_seconds["run"] = seconds;
    bundle.put(lost);
  }
  EXPECT_EQ(causes(), (std::vector<std::string>{"run-timeout", "rpc-session-lost"}));
  EXPECT_NE(triage().findings[0].diagnosis.advice.find("session_timeout_sec"), std::string::npos);
}

}  // namespace
}  // namespace tvtriage
