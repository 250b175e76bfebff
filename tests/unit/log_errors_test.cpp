// Errors that belong to no candidate: tracebacks, and what servers and devices print.
#include "logs.h"

namespace tvtriage {
namespace {

using testing::IsEmpty;

constexpr const char* kSessionLost =
    "InternalError: Check failed: (code == RPCCode::kReturn) is false: code=kShutdown";
constexpr const char* kLookupError =
    "python: symbol lookup error: m.so: undefined symbol: my_exp\n";

Diagnosis first_in(std::string_view log) { return triage_of_log(log).findings.at(0).diagnosis; }

TEST(UnattributedErrors, AFailedCleanUpIsPartOfTheFirstException) {
  const std::string log =
      traceback("TVMError: CUDA: out of memory") +
      "\nDuring handling of the above exception, another exception occurred:\n\n" +
      traceback(kSessionLost);
  EXPECT_THAT(causes_in(log), ElementsAre("out-of-memory 1"));
}

TEST(UnattributedErrors, ARemoteTracebackIsPartOfTheLocalOne) {
  const std::string log = traceback("tvm.error.RPCError: Error caught from RPC call:") +
                          traceback("ModuleNotFoundError: No module named 'psutil'");
  EXPECT_THAT(causes_in(log), ElementsAre("python-dependency 1"));
}

TEST(UnattributedErrors, AutoTvmsErrorFileRepeatsEachNativeStack) {
  const std::string native =
      "Traceback (most recent call last):\n  0: tvm::Launch()\nTVMError: CUDA: out of memory\n";
  const std::string error = traceback("tvm._ffi.base.TVMError: " + native) + native;
  EXPECT_THAT(causes_in(error + error + error), ElementsAre("out-of-memory 3"));
}

TEST(UnattributedErrors, TheServersCauseExplainsTheClientsSymptomInEitherOrder) {
  const std::string client = traceback(kSessionLost);
  const std::string server = std::string("10:00:01 ") + kLookupError;
  for (const std::string& log : {client + server, server + client}) {
    EXPECT_THAT(causes_in(log), ElementsAre("missing-symbol 1"));
    EXPECT_EQ(first_in(log).symptom->id, "rpc-session-lost");
  }
}

TEST(UnattributedErrors, OneLineOfTheServerExplainsOneCandidate) {
  const std::string log = kLookupError + autotvm_failure(1, traceback(kSessionLost)) +
                          autotvm_failure(2, traceback(kSessionLost));
  EXPECT_THAT(causes_in(log), ElementsAre("missing-symbol 1", "rpc-session-lost 1"));
  EXPECT_EQ(first_in(log).confidence, Confidence::kLikely);
}

TEST(UnattributedErrors, ATracebackAfterTheCandidatesIsAFailureOfTheRun) {
  EXPECT_THAT(causes_in(autotvm_pass(1) + traceback("ImportError: No module named xgboost")),
              ElementsAre("python-dependency 0"));
}

TEST(UnattributedErrors, EachLoadOfAServerIsACandidate) {
  const std::string log =
      "2025-01-09 10:00:00.120 INFO bind to 127.0.0.1:9090\n"
      "2025-01-09 10:00:01.500 INFO load_module /tmp/tmpa/tmp_func_1.tar\n"
      "2025-01-09 10:00:02.500 INFO load_module /tmp/tmpb/tmp_func_2.tar\n"
      "2025-01-09 10:00:12.500 INFO timeout in RPC session, kill..\n"
      "2025-01-09 10:00:13.000 INFO no incoming connections, regenerate key ...\n";
  EXPECT_EQ(counts_in(log), "0 passed, 1 failed, 1 unreported");
  EXPECT_THAT(triage_of_log(log).findings.at(0).candidates, ElementsAre(2));
}

TEST(UnattributedErrors, LogcatInItsThreeLayouts) {
  for (const char* columns :
       {"01-09 10:00:01.120  4121  4150 W System.err: ", "W/System.err( 4121): ",
        "2025-01-09 10:00:01.120 4121-4150/org.apache.tvm.tvmrpc W/System.err: "}) {
    const Diagnosis diagnosis =
        first_in(columns + std::string("dlopen failed: library \"libc++_shared.so\" not found\n"));
    EXPECT_EQ(diagnosis.facts["library"], "libc++_shared.so");
    EXPECT_THAT(diagnosis.evidence.at(0).text, StartsWith("dlopen failed")) << columns;
  }
}

TEST(UnattributedErrors, TheXcodeConsole) {
  const std::string app = "2025-01-09 10:00:01.120311+0100 tvmrpc[812:30111] ";
  EXPECT_THAT(causes_in(app + "Load module from /private/var/tmp/m.dylib ...\n" + app +
                        "Compiler failed with XPC_ERROR_CONNECTION_INTERRUPTED\n"),
              ElementsAre("device-compiler-crash 1"));
}

TEST(UnattributedErrors, ADriversRetriesGoToTheModuleLoadedBeforeThem) {
  std::string log;
  for (const std::string name : {"tmp_func_a", "tmp_func_b", "tmp_func_c"}) {
    const std::string app = "2025-01-09 10:00:01.120311+0100 tvmrpc[812:30111] ";
    log += fmt::format("{}Load module from /private/var/tmp/{}.dylib ...\n", app, name);
    for (int tries = name.ends_with('b') ? 0 : 3; tries > 0; --tries)
      log += app + "Compiler failed with XPC_ERROR_CONNECTION_INTERRUPTED\n";
  }
  const Finding finding = triage_of_log(log).findings.at(0);
  EXPECT_THAT(finding.candidates, ElementsAre(1, 3));
  EXPECT_EQ(finding.diagnosis.facts["module"], "tmp_func_a.dylib");
  EXPECT_THAT(finding.diagnosis.evidence.at(0).where, StartsWith("tmp_func_a.dylib, line 2"));
}

TEST(UnattributedErrors, ANotebooksTracebackQuotesSourceWithLineNumbers) {
  const std::string log =
      "KeyError                                  Traceback (most recent call last)\n"
      "Cell In[4], line 2\n"
      "      1 # avoid: Segmentation fault\n"
      "----> 2 run()\n\n"
      "File ~/project/run.py:12, in run()\n"
      "     11     print('CUDA: out of memory')\n"
      "---> 12     return table[7]\n\n"
      "KeyError: 7\n";
  EXPECT_THAT(causes_in(log), ElementsAre("unknown 1"));
  EXPECT_EQ(first_in(log).evidence.at(0).text, "KeyError: 7");
}

TEST(UnattributedErrors, APrefixOnEveryLineHidesNothing) {
  const std::string log = "tuner-1  | " + replaced(traceback("KeyError: 7"), "\n", "\ntuner-1  | ");
  EXPECT_THAT(causes_in(log), ElementsAre("unknown 1"));
}

TEST(UnattributedErrors, WhatFollowsAFinishedTracebackDoesNotExplainIt) {
  EXPECT_THAT(causes_in(traceback("KeyError: 7") + "Segmentation fault (core dumped)\n"),
              ElementsAre("unknown 1"));
  for (const char* between :
       {"dev@box:~/work$ python other.py\n", "Then I tried another script:\n"}) {
    EXPECT_THAT(causes_in(traceback("ValueError: odd tile") + between + "CUDA: out of memory\n"),
                ElementsAre("out-of-memory 1", "unknown 1"))
        << between;
  }
}

TEST(UnattributedErrors, AFatalLineOfUnknownCauseIsAFinding) {
  const Diagnosis linker = first_in(
      "/usr/bin/ld: b.o: in function `f':\nb.c:(.text+0x0): multiple definition of `f'\n"
      "collect2: error: ld returned 1 exit status\n");
  EXPECT_THAT(linker.evidence.at(0).text, HasSubstr("multiple definition"));
  EXPECT_THAT(causes_in("LLVM ERROR: bad option\n"), ElementsAre("unknown 1"));
}

TEST(UnattributedErrors, AnOldNativeStackFollowsItsMessage) {
  const Diagnosis diagnosis = first_in(
      "[10:00:01] src/pass/lift.cc:41: the attribute cannot be lifted\n\n"
      "Stack trace returned 2 entries:\n[bt] (0) libtvm.so(+0x1b) [0x7f01]\n");
  EXPECT_THAT(diagnosis.evidence.at(0).text, HasSubstr("cannot be lifted"));
}

TEST(UnattributedErrors, AutoTvmsLastWordsPointToItsFileUnlessTheCauseIsKnown) {
  const std::string words =
      "Could not find any valid schedule for task Task(). A file containing the errors has been "
      "written to /tmp/tvm_tuning_errors_x.log.\n";
  EXPECT_THAT(first_in(words).advice, HasSubstr("tvtriage triage /tmp/tvm_tuning_errors_x.log"));
  EXPECT_THAT(causes_in(autotvm_failure(1, traceback("TVMError: CUDA: out of memory")) + words),
              ElementsAre("out-of-memory 1"));
}

TEST(UnattributedErrors, AnErrorInsideAJsonLineIsRead) {
  const std::string error = replaced(replaced(traceback("KeyError: 7"), "\n", "\\n"), "\"", "\\\"");
  EXPECT_EQ(first_in("{\"error\": \"" + error + "\"}\n").evidence.at(0).text, "KeyError: 7");
}

TEST(Harmless, RetriesThatSucceedGiveNoFinding) {
  const std::string retry = "Cannot connect to tracker ('10.0.0.7', 9190), retry in 5 secs...\n";
  EXPECT_THAT(causes_in(retry), ElementsAre("rpc-connection-failed 1"));
  EXPECT_THAT(causes_in(retry + "INFO load_module /tmp/a/m.tar\n"), IsEmpty());
  EXPECT_THAT(causes_in("Sample Iter: 5\t#Pop: 0\t#Target: 50\tfail_ct: 9\n"
                        "Get 2 programs to measure:\n..**\n"),
              IsEmpty());
}

TEST(Harmless, QuotedCodeAndTestRunnersGiveNoFinding) {
  EXPECT_THAT(causes_in("case CL_OUT_OF_HOST_MEMORY:\n  return \"CL_OUT_OF_HOST_MEMORY\";\n"
                        "if \"Segmentation fault\" in text:\n"
                        "  560 |   log(\"CUDA_ERROR_OUT_OF_MEMORY\");\n..E..E.\n"),
              IsEmpty());
}

TEST(Harmless, LinesGiveNoFinding) {
  EXPECT_THAT(causes_in("Cannot find config for target=llvm, workload=('dense', 8). A fallback "
                        "configuration is used\n"
                        "One or more operators have not been tuned. Please tune your model\n"
                        "'+neon' is not a recognized feature for this target (ignoring feature)\n"
                        "Postproc #2 [meta_schedule.VerifyGPUCode(0x55d0)]: 412 failure(s)\n"
                        "/env/lib/x.py:3: UserWarning: ImportError: optional module is absent\n"),
              IsEmpty());
}

TEST(Margins, HideNoTrialMarkOrRecord) {
  const std::string log =
      "Get 3 programs to measure:\n..E.**E\n"
      "{\"i\": [], \"r\": [[1e9], 6, 1.0, 2], \"v\": 0.2}\n" +
      meta_schedule_failure(1, "Subprocess terminated") + meta_schedule_pass(2);
  ASSERT_EQ(counts_in(log), "2 passed, 4 failed, 0 unreported");
  for (const std::string margin : {"    ", "tuner_1  | "}) {
    const std::string pasted = replaced("\n" + log, "\n", "\n" + margin);
    EXPECT_EQ(counts_in(pasted), counts_in(log)) << margin;
    EXPECT_EQ(causes_in(pasted), causes_in(log)) << margin;
  }
}

TEST(Margins, StarsAmongMarksAreNoBoldTextHoweverTheLineEnds) {
  for (const char* end : {"\n", " \n", "\r"}) {
    EXPECT_EQ(counts_in(replaced("Get 4 programs to measure:\n...T.**E*\ndone\n", "\n", end)),
              "2 passed, 2 failed, 0 unreported");
  }
}

TEST(Harmless, WarningsHideNoErrorAfterThem) {
  const std::string warning =
      "[10:00:01] Warning: Trace replay failed with ScheduleError: no such loop\n";
  EXPECT_THAT(causes_in(warning + traceback("TVMError: CUDA: out of memory")),
              ElementsAre("out-of-memory 1"));
  EXPECT_THAT(causes_in(warning + "Segmentation fault (core dumped)\n"),
              ElementsAre("worker-crash 1"));
}

TEST(CutOff, IsSaidWithTheCommandThatGetsTheRest) {
  const std::string whole = traceback("KeyError: 7");
  EXPECT_FALSE(first_in(whole).cut_off);
  for (const std::string& log :
       {whole.substr(0, 200), autotvm_failure(1, whole.substr(0, 200)),
        auto_scheduler_failure(1, "RuntimeDeviceError", whole.substr(0, 99) + "\n...\nt 0x3)\n")}) {
    EXPECT_TRUE(first_in(log).cut_off) << log;
    EXPECT_THAT(first_in(log).advice, HasSubstr("cut off"));
    EXPECT_THAT(first_in(log).advice, HasSubstr("tvtriage capture -- "));
  }
}

TEST(CutOff, IsNotSaidOfACompilerThatFailedWithoutAWord) {
  const std::string command = "Command line: my-cc -shared -o a.so lib0.o";
  const Diagnosis diagnosis = first_in(traceback("RuntimeError: Compilation error:\n\n" + command));
  EXPECT_FALSE(diagnosis.cut_off);
  EXPECT_EQ(diagnosis.evidence.at(0).text, command);
}

TEST(Unknown, ThousandsOfOneKindAreOneFindingAndAnotherBugIsAnother) {
  std::string log;
  for (int i = 0; i < 7200; ++i) {
    log +=
        traceback(fmt::format("ValueError: tile {} of /tmp/tmp{:x}/a.o at {:#x} is odd", i, i, i));
  }
  log += traceback("ValueError: tile 1 is empty") + traceback("KeyError: 1", "load") +
         traceback("KeyError: 1", "store");
  EXPECT_THAT(causes_in(log), ElementsAre("unknown 7200", "unknown 1", "unknown 1", "unknown 1"));
  EXPECT_EQ(triage_of_log(log).findings.at(0).diagnosis.evidence.size(), 1);
}

TEST(Unknown, PlumbingFramesDoNotChangeTheFingerprint) {
  const std::string direct = traceback("KeyError: 1");
  const std::string other =
      replaced(direct, "_ffi/base.py\", line 481, in call", "packed_func.py\", line 9, in run");
  EXPECT_EQ(first_in(direct).facts["fingerprint"], first_in(other).facts["fingerprint"]);
}

TEST(Unknown, KindsPastTheLimitShareAFindingAndKeepTheirCount) {
  std::string log;
  const auto letter = [](std::size_t index) { return static_cast<char>('a' + index % 26); };
  for (std::size_t i = 0; i < FindingCollector::kMaxFindings + 50; ++i) {
    log += traceback(fmt::format("KeyError: {}{}{}", letter(i), letter(i / 26), letter(i / 676)));
  }
  const Triage triage = triage_of_log(log);
  EXPECT_EQ(triage.findings.size(), FindingCollector::kMaxFindings + 1);
  EXPECT_EQ(triage.findings.at(0).count, 50);
  EXPECT_THAT(triage.notes, ElementsAre(HasSubstr("2000 findings")));
}

}  // namespace
}  // namespace tvtriage
