// Sequences of events that real runs produce only by bad luck.
#include "capture/recorder.h"

#include <fcntl.h>

#include "support.h"

namespace tvtriage {
namespace {

class RecorderTest : public testing::Test {
 protected:
  RecorderTest() {
    emit(R"({"event": "task", "task_key": "t", "name": "matmul"})");
    emit(R"({"event": "candidate", "candidate": "c", "task_key": "t"})");
  }

  void emit(std::string_view event) {
    write_fully(open_file(spool.path() / "events.jsonl", O_WRONLY | O_APPEND).get(),
                fmt::format("{}\n", event));
  }
  Candidate candidate() {
    recorder.drain();
    return bundle.candidate(1);
  }

  const Spool spool;
  Bundle bundle = Bundle::create_temporary("test");
  Recorder recorder{bundle, spool, {}, std::nullopt};
};

TEST_F(RecorderTest, ACandidateWithoutAResultIsUnfinishedAtItsLastStep) {
  emit(R"({"event": "step", "candidate": "c", "step": "load", "time": 10})");
  emit(R"({"event": "step", "candidate": "c", "step": "run", "time": 12.5})");
  EXPECT_EQ(candidate().outcome, Outcome::kUnfinished);
  EXPECT_EQ(candidate().step, Step::kRun);
  EXPECT_EQ(candidate().step_seconds.at("load"), 2.5);
}

TEST_F(RecorderTest, AWorkerEndedByCtrlCFailsOnlyIfTheTunerSaysSo) {
  emit(R"({"event": "step", "candidate": "c", "step": "run"})");
  emit(R"({"event": "job", "candidate": "c", "return_code": -2, "files": {"error.txt": "x"}})");
  EXPECT_EQ(candidate().outcome, Outcome::kUnfinished);
  emit(R"({"event": "result", "candidate": "c", "files": {"error.txt": "y"}})");
  EXPECT_EQ(candidate().outcome, Outcome::kFailed);
  EXPECT_EQ(candidate().worker.signal, "SIGINT");
}

TEST_F(RecorderTest, ACostModelFailureKeepsTheEarlierError) {
  emit(
      R"({"event": "job", "candidate": "c", "return_code": -11, "files": {"error.txt": "first"}})");
  emit(
      R"({"event": "result", "candidate": "c", "step": "cost-model", "files": {"error.txt": "second"}})");
  EXPECT_EQ(bundle.read(candidate().files, file_name::kEarlierError), "first");
  EXPECT_EQ(bundle.read(candidate().files, file_name::kError), "second");
  EXPECT_FALSE(candidate().worker.known());
}

TEST_F(RecorderTest, BadEventsBecomeGapsAndLaterOnesStillCount) {
  emit("{\"event\": ");
  emit(R"({"event": "step", "candidate": "nobody", "step": "run"})");
  emit(R"({"event": "step", "candidate": "c", "step": "dance"})");
  emit(R"({"event": "detail", "candidate": "c", "files": {"a": {"path": "gone"}}})");
  emit(R"({"event": "result", "candidate": "c", "run_seconds": [0.5]})");
  EXPECT_THAT(candidate().run_seconds, ElementsAre(0.5));
  EXPECT_THAT(bundle.runs().at(0).gaps,
              ElementsAre(HasSubstr("invalid JSON"), HasSubstr("not announced"), HasSubstr("dance"),
                          HasSubstr("No such file")));
}

}  // namespace
}  // namespace tvtriage
