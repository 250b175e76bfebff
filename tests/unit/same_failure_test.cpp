#include "replay/reduce/same_failure.h"

#include "support.h"

namespace tvtriage {
namespace {

FailureMark mark_for(const std::string& message, const std::string& pass = "Simplify",
                     int line = 7) {
  const std::string error = fmt::format(
      "Traceback (most recent call last):\n  File \"/b/src/ir/a.cc\", line {}, in f\nValueError: "
      "{}\n",
      line, message);
  return mark_of({Failure{.step = Step::kBuild, .error = error}, pass}, Catalogue::builtin());
}

TEST(SameFailure, NumbersAndNamesMayChange) {
  EXPECT_EQ(mark_for("the loop i_0 over `a` has extent 12"),
            mark_for("the loop j over `b` has extent 2"));
  EXPECT_EQ(mark_for("cannot rebind var 'row': old=left[i]"),
            mark_for("cannot rebind var 'col': old=right[0]"));
}

TEST(SameFailure, TheCheckThePassAndTheLineMayNot) {
  const FailureMark first = mark_for("the loop has no extent");
  EXPECT_EQ(first.source_line, "src/ir/a.cc:7");
  EXPECT_NE(first, mark_for("the loop has no body"));
  EXPECT_NE(first, mark_for("the loop has no extent", "UnrollLoop"));
  EXPECT_NE(first, mark_for("the loop has no extent", "Simplify", 8));
}

TEST(SameFailure, NorMayTheSignalOrTheStep) {
  const auto death = [](Step step, const char* signal) {
    return mark_of({Failure{.step = step, .ending = {.signal = signal}}}, Catalogue::builtin());
  };
  EXPECT_EQ(death(Step::kRun, "SIGSEGV"), death(Step::kRun, "SIGSEGV"));
  EXPECT_NE(death(Step::kRun, "SIGSEGV"), death(Step::kRun, "SIGABRT"));
  EXPECT_NE(death(Step::kRun, "SIGSEGV"), death(Step::kBuild, "SIGSEGV"));
}

}  // namespace
}  // namespace tvtriage
