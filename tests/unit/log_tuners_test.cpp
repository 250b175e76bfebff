// Each tuner's output is split into candidates.
#include "logs.h"

namespace tvtriage {
namespace {

using testing::IsEmpty;

constexpr const char* kWrongMachine = "RuntimeError: ld: a.o: Relocations in generic ELF (EM: 40)";

std::string progress(int task, std::string_view best, int done) {
  return fmt::format(
      "\r[Task {:2}/12]  Current/Best:    0.00/{:>7} GFLOPS | Progress: ({}/16) | 3.10 s", task,
      best, done);
}

TEST(AutoTvm, OneLineResults) {
  const std::string log =
      autotvm_pass(1) +
      autotvm_one_line(2, "InstantiationError('Skipped because of invalid gpu kernel')", 1) +
      autotvm_one_line(3, "TimeoutError()", 7) +
      autotvm_one_line(4, R"(RuntimeError('Except caught from RPC call:\nCUDA: out of memory\n'))",
                       4);
  EXPECT_EQ(counts_in(log), "1 passed, 3 failed, 0 unreported");
  EXPECT_THAT(causes_in(log), ElementsAre("run-timeout 1", "out-of-memory 1", "tuner-rejected 1"));
}

TEST(AutoTvm, TheMessageBeatsTheErrorNumber) {
  EXPECT_THAT(causes_in(autotvm_one_line(1, "RuntimeError('undefined symbol: f')", 7)),
              ElementsAre("missing-symbol 1"));
}

TEST(AutoTvm, ResultsWithTracebacksGiveTheirLineAndOwnNumber) {
  const Triage triage =
      triage_of_log(autotvm_pass(8) + autotvm_failure(9, traceback(kWrongMachine)));
  const Diagnosis& diagnosis = triage.findings.at(0).diagnosis;
  EXPECT_EQ(diagnosis.facts["e_machine"], 40);
  EXPECT_EQ(diagnosis.evidence.at(0).where, "candidate 2 (No: 9), line 9");
}

TEST(AutoTvm, ProgressShowsFailureOnlyIfNothingPassed) {
  const std::string healthy =
      progress(1, "0.00", 0) + progress(1, "0.00", 8) + progress(1, "5.25", 16);
  EXPECT_THAT(causes_in(healthy), IsEmpty());
  const std::string log = healthy + " Done.\n" + progress(2, "0.00", 8) + progress(2, "0.00", 16);
  EXPECT_EQ(counts_in(log), "0 passed, 16 failed, 16 unreported");
  EXPECT_THAT(triage_of_log(log).findings.at(0).diagnosis.advice, HasSubstr("no error message"));
}

TEST(AutoTvm, ATrialInProgressAndDebugLinesCountsOnce) {
  const std::string log = progress(1, "0.00", 8) + autotvm_failure(9, traceback(kWrongMachine)) +
                          autotvm_failure(10, traceback(kWrongMachine)) + progress(1, "0.00", 10);
  EXPECT_THAT(causes_in(log), ElementsAre("relocation-format 2", "unknown 8"));
}

TEST(AutoTvm, OnlyAPassInTheSameRunClearsTheSetUp) {
  const std::string failure = autotvm_failure(1, traceback(kWrongMachine));
  EXPECT_EQ(triage_of_log(failure + autotvm_pass(2)).findings.at(0).diagnosis.scope,
            Scope::kCandidate);
  EXPECT_EQ(triage_of_log(failure + autotvm_pass(1)).findings.at(0).diagnosis.scope, Scope::kSetup);
}

TEST(AutoScheduler, ProgressMarks) {
  const std::string log = "Get 6 programs to measure:\n..T...E.*T**E*Time elapsed: 3 s\n";
  EXPECT_EQ(counts_in(log), "2 passed, 4 failed, 0 unreported");
  EXPECT_THAT(causes_in(log),
              ElementsAre("run-timeout 1", "build-timeout 1", "unknown 1", "unknown 1"));
}

TEST(AutoScheduler, MarksThatOtherOutputInterrupts) {
  EXPECT_EQ(counts_in("Get 4 programs to measure:\n..warning: slow\n..**\n*E*\n"),
            "3 passed, 1 failed, 0 unreported");
  EXPECT_EQ(counts_in("Get 4 programs to measure:\n....*"), "1 passed, 0 failed, 3 unreported");
}

TEST(AutoScheduler, DotsElsewhereAreNoMarks) {
  EXPECT_EQ(triage_of_log("...\n....E..\n./run.sh\n***\n").counts.total, 0);
}

TEST(AutoScheduler, AResultInMarksAndInFullCountsOnce) {
  const std::string log = "Get 3 programs to measure:\n...**E*E\n" +
                          auto_scheduler_failure(3, "CompileDeviceError", traceback(kWrongMachine));
  EXPECT_EQ(counts_in(log), "1 passed, 2 failed, 0 unreported");
  EXPECT_THAT(causes_in(log), ElementsAre("relocation-format 1", "unknown 1"));
}

TEST(MetaSchedule, TheModuleAfterAnErrorIsNoEvidence) {
  const std::string log = meta_schedule_pass(1) + meta_schedule_failure(2, "KeyError: 'x'") +
                          meta_schedule_failure(3, "Subprocess terminated");
  EXPECT_EQ(counts_in(log), "1 passed, 2 failed, 0 unreported");
  EXPECT_THAT(causes_in(log), ElementsAre("worker-crash 1", "unknown 1"));
}

TEST(MetaSchedule, TheSchedulerLogAloneGivesCounts) {
  EXPECT_EQ(counts_in("Sending 8 sample(s) to builder\nBuild errors: 5 sample(s)\n"),
            "0 passed, 5 failed, 3 unreported");
}

TEST(MetaSchedule, AStickyErrorPointsToTheKernelThatRan) {
  const std::string error = "TVMError: CUDA: an illegal memory access was encountered";
  const Triage triage = triage_of_log(meta_schedule_pass(1) +
                                      meta_schedule_failure(2, traceback(error, "run_evaluator")) +
                                      meta_schedule_failure(3, traceback(error, "alloc_tensor")) +
                                      meta_schedule_failure(4, traceback(error, "alloc_tensor")));
  const Diagnosis& diagnosis = triage.findings.at(0).diagnosis;
  EXPECT_EQ(dump_json(diagnosis.facts["culprits"]), "[2]");
  EXPECT_EQ(diagnosis.facts["victims"], 2);
  EXPECT_THAT(diagnosis.advice, StartsWith("Start with candidate 2:"));
}

TEST(Records, OfEveryFormat) {
  const std::string records =
      "# a comment\n"
      R"({"i": ["llvm", "mm", [], {}, [], {"i": 1}], "r": [[1e9], 6, 10, 1.5], "v": 0.1})"
      "\n"
      R"({"input": ["llvm", "mm", [], {}], "config": {}, "result": [[0.1], 0, 1, 2], "version": 0.2})"
      "\n"
      R"({"input": ["llvm", "mm", [], {}], "config": {}, "result": [[1e9], 1, 1, 2], "version": 0.2})"
      "\n"
      R"({"i": [["[\"mm\", 8]", "llvm"], [[], []]], "r": [[1e+10], 7, 1, 2], "v": "v0.6"})"
      "\n"
      R"(["123", "AAAA"])"
      "\n"
      R"([0,[[[],[]],[0.001,0.002],{"kind":"llvm"},[["TENSOR","float32",[8]]]]])"
      "\n"
      R"([0,[[[],[]],[10000000000],{"kind":"llvm"},[["TENSOR","float32",[8]]]]])"
      "\n"
      R"({"input": ["llvm", "mm", [], {}], "config": {}, "resu)";
  EXPECT_EQ(counts_in(records), "2 passed, 4 failed, 0 unreported");
  EXPECT_THAT(causes_in(records),
              ElementsAre("build-timeout 1", "run-timeout 1", "unknown 1", "tuner-rejected 1"));
}

TEST(Logs, SeveralTunersInOneFile) {
  const std::string log = autotvm_pass(1) + autotvm_failure(2, traceback(kWrongMachine)) +
                          "Get 2 programs to measure:\n..**\n" + meta_schedule_pass(1) +
                          meta_schedule_failure(2, kWrongMachine);
  EXPECT_EQ(counts_in(log), "4 passed, 2 failed, 0 unreported");
  EXPECT_THAT(causes_in(log), ElementsAre("relocation-format 2"));
}

TEST(Logs, CutAtAnyByteNeverGiveAnotherCause) {
  const std::string log =
      autotvm_pass(1) + autotvm_failure(2, traceback(kWrongMachine)) +
      auto_scheduler_failure(1, "CompileDeviceError", traceback(kWrongMachine)) +
      meta_schedule_failure(1, traceback(kWrongMachine));
  for (std::size_t size = 1; size < log.size(); ++size) {
    for (const Finding& finding : triage_of_log(log.substr(0, size)).findings) {
      ASSERT_THAT(finding.diagnosis.cause->id, testing::AnyOf("unknown", "relocation-format"))
          << log.substr(0, size);
    }
  }
}

}  // namespace
}  // namespace tvtriage
