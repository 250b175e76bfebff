// The status and the tasks of a log, and the lines that keep it from looking healthy.
#include "base/text.h"
#include "logs.h"

namespace tvtriage {
namespace {

std::string_view status_of(std::string_view log) { return name_of(triage_of_log(log).status); }

std::string passes_of_task(int task, int first, int last) {
  std::string log;
  for (int trial = first; trial <= last; ++trial) log += meta_schedule_pass(trial);
  return replaced(log, "#0: main", fmt::format("#{0}: layer{0}", task));
}

std::string failures_of_task(int task, int first, int last, std::string_view error) {
  std::string log;
  for (int trial = first; trial <= last; ++trial) log += meta_schedule_failure(trial, error);
  return replaced(log, "#0: main", fmt::format("#{0}: layer{0}", task));
}

std::string with_prefix(std::string_view prefix, std::string_view text) {
  std::string prefixed;
  for (const std::string_view line : split_lines(text))
    prefixed += fmt::format("{}{}\n", prefix, line);
  return prefixed;
}

TEST(LogVerdict, HealthNeedsEvidence) {
  EXPECT_EQ(status_of("hello\n"), "inconclusive");
  EXPECT_EQ(status_of(meta_schedule_pass(1)), "healthy");
  EXPECT_EQ(status_of("Get 4 programs to measure:\n....**"), "inconclusive");
  const std::string rejected =
      autotvm_failure(1, "InstantiationError: Skipped because of invalid gpu kernel");
  EXPECT_EQ(status_of(rejected), "inconclusive");
  EXPECT_EQ(status_of(rejected + autotvm_pass(2)), "healthy");
  EXPECT_EQ(status_of(meta_schedule_pass(1) + "error: the disk caught fire\n"), "failures");
}

TEST(LogVerdict, PassesBeforeTheProcessDiedAreNoAllClear) {
  for (const char* ending :
       {"Killed", "Terminated", "tune-1 exited with code 2",
        "command terminated with exit code 137", "make: *** [Makefile:2: tune] Error 1"})
    EXPECT_EQ(status_of(meta_schedule_pass(1) + ending + "\n"), "failures") << ending;
  EXPECT_EQ(status_of(meta_schedule_pass(1) + "tune-1 exited with code 0\n"), "healthy");
}

TEST(LogVerdict, ALineThatIsPlainlyAnErrorIsAtLeastUnknown) {
  for (const char* line : {
           "03-02 10:00:01.120  4100  4122 E vendor_dsp: session 3 went away",
           "F/libdsp  ( 4100): giving up",
           "2025-03-02 10:00:01.120  4100-4122  Runtime    org.example.app    A  giving up",
           "E0302 10:00:01.120000 4100 loader.cc:41] the plan is void",
           "2025-03-02 10:00:01.120000: F loader.cc:41] the plan is void",
           "ERROR:root:the plan is void",
           "2025-03-02 10:00:01,120 - tuner - CRITICAL - the plan is void",
           "2025-03-02 10:00:01 [ERROR] the plan is void",
           "[2025-03-02 10:00:01.120] [error] the plan is void",
           "time=10:00 level=fatal msg=\"the plan is void\"",
           "kernel.c:3:1: error: expected a plan",
           "fatal: the plan is void",
           "rpc.c:88: Error 0x27: the call failed",
           "Error: the plan is void",
           "PlanError('it is void')",
           "java.lang.IllegalStateException",
           "thread 'main' panicked at src/plan.rs:3:5:",
       }) {
    EXPECT_THAT(causes_in(fmt::format("starting\n{}\ndone\n", line)), ElementsAre("unknown 1"))
        << line;
  }
}

TEST(LogVerdict, WordsAboutErrorsAreNoErrors) {
  for (const char* line : {
           "max error: 1.2e-05",
           "Mean squared error: 0.25, accuracy: 0.9",
           "relative error: 3% (within bounds)",
           "error: none",
           "Build finished with 0 errors and no error output",
           "WARNING: retrying after error: busy",
           "03-02 10:00:01.120  4100  4122 W vendor_dsp: session 3 is slow",
           "I0302 10:00:01.120000 4100 loader.cc:41] the plan is fine",
           "    except ValueError as error:",
           "export GLOG_minloglevel=ERROR",
           "-Werror=return-type -Wno-error=unused",
       }) {
    EXPECT_EQ(status_of(meta_schedule_pass(1) + line + "\n"), "healthy") << line;
  }
}

TEST(LogVerdict, ErrorLinesAroundAKnownErrorAreAPartOfIt) {
  const std::string known = "OSError: libm.so.7: cannot open shared object file: No such file\n";
  const std::string noise = "ERROR: the job failed\n";
  EXPECT_THAT(causes_in(noise + known + noise), ElementsAre("missing-library 1"));
  EXPECT_THAT(causes_in(noise + std::string(100, '\n') + known),
              ElementsAre("missing-library 1", "unknown 1"));
}

TEST(LogVerdict, TasksHaveTheirCountsAndTheirBest) {
  const Triage triage =
      triage_of_log(passes_of_task(0, 1, 1) + replaced(passes_of_task(0, 2, 2), "64.5", "12.5") +
                    failures_of_task(1, 1, 2, "KeyError: 3"));
  ASSERT_EQ(triage.tasks.size(), 2);
  EXPECT_EQ(triage.tasks[0].name, "layer0");
  EXPECT_EQ(triage.tasks[0].best.candidate, 2);
  EXPECT_DOUBLE_EQ(triage.tasks[0].best.seconds, 12.5e-6);
  EXPECT_TRUE(triage.tasks[1].is_empty());
  EXPECT_THAT(triage.findings.at(0).tasks, ElementsAre("layer1"));
}

TEST(LogVerdict, ARareFailureIsSafeToIgnoreAndRanksBelowOneThatBrokeMany) {
  const Triage triage =
      triage_of_log(failures_of_task(0, 1, 1, "Subprocess terminated") + passes_of_task(0, 2, 40) +
                    passes_of_task(1, 1, 5) + failures_of_task(1, 6, 20, "KeyError: 3"));
  ASSERT_EQ(triage.findings.size(), 2);
  EXPECT_EQ(triage.findings[0].diagnosis.cause->id, "unknown");
  EXPECT_FALSE(triage.findings[0].safe_to_ignore);
  EXPECT_TRUE(triage.findings[1].safe_to_ignore);
}

TEST(LogVerdict, ARareFaultOfTheKernelIsNotSafeToIgnore) {
  const Triage triage =
      triage_of_log(failures_of_task(0, 1, 1, "CUDA: an illegal memory access was encountered") +
                    passes_of_task(0, 2, 40));
  EXPECT_FALSE(triage.findings.at(0).safe_to_ignore);
}

TEST(LogVerdict, MarksBlameTheirOwnCandidateWhereOtherOutputCutsIn) {
  for (const char* marks :
       {"....**\n*E*\n", "....**[10:00:00] a.cc:3: Warning: slow\n*E*\n",
        "..loading\n..\n**WARNING: slow\n*E*Time elapsed for measurement: 3 s\n",
        "....**compiling 40%*E*\n", "....*./run.sh: note\n**E*\n"}) {
    const Triage triage = triage_of_log(std::string("Get 4 programs to measure:\n") + marks);
    EXPECT_EQ(triage.counts.passed(), 3) << marks;
    ASSERT_EQ(triage.findings.size(), 1) << marks;
    EXPECT_THAT(triage.findings[0].candidates, ElementsAre(3)) << marks;
  }
}

TEST(LogVerdict, ACandidateThatFailsToBuildGetsNoStar) {
  const Triage triage = triage_of_log("Get 4 programs to measure:\n..T..*\n**E\n");
  EXPECT_THAT(triage.findings.at(0).candidates, ElementsAre(2));
  EXPECT_THAT(triage.findings.at(1).candidates, ElementsAre(4));
}

TEST(Launchers, APrefixOnEveryLineChangesNothing) {
  for (const std::string& log :
       {traceback("ValueError: the plan is void"),
        meta_schedule_pass(1) + meta_schedule_failure(2, "Subprocess terminated"),
        std::string("Get 4 programs to measure:\n..T..*\n**E\n")}) {
    for (const char* prefix :
         {"0: ", " 3: ", "[2] ", "[1,0]<stderr>:", "[rank0]: ", "[default1]:",
          "\x1b[36m(tune pid=42)\x1b[0m ", "[pod/tune-x7/main] ",
          "Jan 05 10:00:00 box python[42]: ", "2026-01-05T10:00:00.123Z stderr F ",
          "test\tTune\t2026-01-05T10:00:00.123Z ", "#12 34.56 ", "[pod/tune-x7/main] [rank0]: "}) {
      EXPECT_EQ(causes_in(with_prefix(prefix, log)), causes_in(log)) << prefix;
      EXPECT_EQ(counts_in(with_prefix(prefix, log)), counts_in(log)) << prefix;
    }
  }
}

TEST(Launchers, AnExceptionAfterATimeStampIsNoHostOfAJournal) {
  EXPECT_THAT(causes_in("2026-01-05T10:00:00.123Z ValueError: rows[3]: the plan is void\n"),
              ElementsAre("unknown 1"));
}

TEST(Launchers, DockersJsonIsDecodedAndItsPartsAreJoined) {
  EXPECT_THAT(causes_in(R"({"log":"OSError: libm.so.7: cannot open sha","stream":"stderr"})"
                        "\n"
                        R"({"log":"red object file: No such file \u003c\n","stream":"stderr"})"),
              ElementsAre("missing-library 1"));
}

TEST(Launchers, RanksThatInterleaveAreReadApartAndKeepTheirLineNumbers) {
  const std::string first = with_prefix("0: ", traceback("ValueError: the plan is void"));
  const std::string second = with_prefix("1: ", traceback("KeyError: 3", "load"));
  std::string mixed;
  for (std::size_t line = 0; line < split_lines(first).size(); ++line)
    mixed += fmt::format("{}\n{}\n", split_lines(first)[line], split_lines(second)[line]);
  const Triage triage = triage_of_log(mixed);
  ASSERT_EQ(triage.findings.size(), 2);
  EXPECT_EQ(triage.findings[1].diagnosis.evidence.at(0).text, "KeyError: 3");
  EXPECT_EQ(triage.findings[1].diagnosis.evidence.at(0).where, "line 16");
}

TEST(Launchers, TheNumbersOfANativeStackAreNoRanks) {
  const std::string log =
      "TVMError: Traceback (most recent call last):\n  2: main\n  1: tvm::Plan()\n  0: check\n"
      "TVMError: the plan is void\n";
  const Triage triage = triage_of_log(log + log + log);
  ASSERT_EQ(triage.findings.size(), 1);
  EXPECT_EQ(triage.findings[0].diagnosis.evidence.at(0).text, "TVMError: the plan is void");
}

}  // namespace
}  // namespace tvtriage
