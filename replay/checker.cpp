#include "replay/checker.h"

namespace tvtriage {

fs::path Checker::expect(const ReplayCase& replay_case, const Program& program) {
  try {
    if (child_ && task_ == replay_case.task.id) {
      child_->hand_over(replay_case, program);
    } else {
      child_.emplace(python_, replay_case, program);
      task_ = replay_case.task.id;
    }
    ask("expect", {{"seed", options_.seed}});
  } catch (const Error& error) {
    child_.reset();  // it may have died
    throw NotRun("{}", error.what());
  }
  return child_->process().folder();
}

void Checker::compare(std::int64_t candidate) {
  if (!child_) throw NotRun("--check has no reference: its Python has ended");
  ask("compare",
      {{"tolerance", or_null(options_.tolerance)}, {"dump_stem", options_.dump_stem(candidate)}});
}

void Checker::ask(std::string_view method, Json arguments) {
  constexpr double kReferenceSeconds = 900;
  ProcessEnd ending;
  try {
    child_->ask(method, Deadline(kReferenceSeconds), std::move(arguments));
    return;
  } catch (const PeerClosed&) {
    ending = child_->process().ending();
  } catch (const TimedOut& error) {
    ending.timeout_seconds = error.limit();
  }
  child_.reset();
  throw NotRun("--check has no reference: the unscheduled workload {}", describe(ending));
}

}  // namespace tvtriage
