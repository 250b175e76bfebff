#include "base/process.h"

#include <csignal>

#include "support.h"

namespace tvtriage {
namespace {

TEST(ContainedProcess, GivesOutputAndSignal) {
  const TempDir scratch;
  ContainedProcess process({.words = {"sh", "-c", "echo out; echo err >&2; kill -TERM $$"}},
                           scratch);
  EXPECT_EQ(process.wait(Deadline(60)).value().signal, SIGTERM);
  EXPECT_EQ(process.output(), "out\nerr\n");
}

TEST(ContainedProcess, KillEndsGrandchildrenToo) {
  const TempDir scratch;
  auto [ours, theirs] = make_socket_pair();
  ContainedProcess process(
      {.words = {"sh", "-c", "sleep 600 & echo >&3; wait"}, .descriptors = {{3, theirs.get()}}},
      scratch);
  theirs.close();
  char byte = 0;
  ASSERT_EQ(read_fully(ours.get(), &byte, 1), 1);
  EXPECT_FALSE(process.wait(Deadline(0)));
  process.kill();
  EXPECT_EQ(read_fully(ours.get(), &byte, 1), 0) << "the socket ends once no process holds it";
}

TEST(Spawn, NamesAMissingProgram) {
  EXPECT_EQ(error_of([] { spawn({.words = {"no-such-program"}}); }),
            "no-such-program: command not found");
}

}  // namespace
}  // namespace tvtriage
