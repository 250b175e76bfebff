#include "triage/matching/diagnosis.h"

#include "replay/replay_verdict.h"
#include "support.h"

namespace tvtriage {
namespace {

constexpr const char* kTerminated = "LocalRunner: An exception occurred\nSubprocess terminated";
constexpr const char* kLoadersLastWords =
    "python: symbol lookup error: m.so: undefined symbol: my_exp\n";
constexpr const char* kShutdownMessage =
    "InternalError: Check failed: (code == RPCCode::kReturn) is false: code=kShutdown\n";
constexpr const char* kWhileHandling =
    "\nDuring handling of the above exception, another exception occurred:\n\n";

Diagnosis of(const Failure& failure) { return diagnose(failure, Catalogue::builtin()); }

TEST(Diagnosis, LastWordsExplainACrash) {
  const Diagnosis diagnosis =
      of({.error = kTerminated, .output = kLoadersLastWords, .ending = {.exit_code = 127}});
  EXPECT_EQ(diagnosis.cause->id, "missing-symbol");
  EXPECT_EQ(diagnosis.confidence, Confidence::kCertain);
  EXPECT_EQ(diagnosis.symptom->id, "worker-crash");
  EXPECT_EQ(diagnosis.evidence.front().where, "output");
}

TEST(Diagnosis, OutputFromLongBeforeACrashDoesNot) {
  const std::string output = std::string(kLoadersLastWords) + "a\nb\nc\nd\ne\n";
  const Diagnosis diagnosis =
      of({.error = kTerminated, .output = output, .ending = {.signal = "SIGSEGV"}});
  EXPECT_EQ(diagnosis.cause->id, "worker-crash");
  EXPECT_EQ(diagnosis.facts["signal"], "SIGSEGV");
}

TEST(Diagnosis, OutputDoesNotExplainAnOrdinaryException) {
  EXPECT_FALSE(of({.error = "KeyError: 'tile'", .output = kLoadersLastWords}).known());
}

TEST(Diagnosis, TheFirstExceptionWinsOverAFailedCleanUp) {
  const std::string expired = "RPCSessionTimeoutError: Your 3.0s session has expired\n";
  EXPECT_EQ(of({.error = expired + kWhileHandling + kShutdownMessage}).cause->id, "run-timeout");
  const Diagnosis odd =
      of({.error = std::string("KeyError: 'tile'\n") + kWhileHandling + kShutdownMessage});
  EXPECT_FALSE(odd.known());
  EXPECT_EQ(odd.evidence.front().text, "KeyError: 'tile'");
}

TEST(Diagnosis, SourceQuotedInATracebackIsNoEvidence) {
  EXPECT_FALSE(of({.error = "Traceback (most recent call last):\n"
                            "  File \"t.py\", line 3, in check\n"
                            "    limit = limits['undefined symbol: foo']\n"
                            "KeyError: 7\n"})
                   .known());
}

TEST(Diagnosis, TheStepTellsTheTimeOutsApart) {
  EXPECT_EQ(of({.step = Step::kBuild, .ending = {.timeout_seconds = 5}}).cause->id,
            "build-timeout");
  EXPECT_EQ(of({.step = Step::kTime, .ending = {.timeout_seconds = 5}}).cause->id, "run-timeout");
}

TEST(Diagnosis, FingerprintsIgnorePathsAndNumbersOnly) {
  const auto print = [](const char* error) { return of({.error = error}).facts["fingerprint"]; };
  EXPECT_EQ(print("ValueError: tile 12 of /tmp/tmpab/x.o at 0x7f3a"),
            print("ValueError: tile 7 of /tmp/q/y.o at 0x10"));
  EXPECT_NE(print("ValueError: tile 12 is odd"), print("ValueError: tile 12 is empty"));
}

TEST(Reproduces, MeansTheSameCauseOrOneThatExplainsIt) {
  const Diagnosis crash = of({.ending = {.signal = "SIGSEGV"}});
  const Diagnosis symbol = of({.error = kLoadersLastWords});
  EXPECT_TRUE(reproduces(crash, crash));
  EXPECT_TRUE(reproduces(symbol, crash));
  EXPECT_FALSE(reproduces(crash, symbol));
  EXPECT_TRUE(
      reproduces(of({.error = "tile 2 is odd"}), of({.error = "ValueError: tile 1 is odd"})));
  EXPECT_FALSE(reproduces(of({.error = "tile 2 is empty"}), of({.error = "tile 1 is odd"})));
}

}  // namespace
}  // namespace tvtriage
