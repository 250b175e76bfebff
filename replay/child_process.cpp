#include "replay/child_process.h"

#include "base/text.h"

namespace tvtriage {

void ChildStatus::raise() const {
  if (error) throw StepFailed("{}", *error);
  if (obstacle) throw NotRun(*obstacle);
}

void to_json(Json& json, const ChildStatus& status) {
  json = {{"error", or_null(status.error)}, {"notes", status.notes}};
  if (!status.obstacle) return;
  json.update({{"not_run", status.obstacle->what()},
               {"proof", status.obstacle->proof()},
               {"facts", status.obstacle->facts()}});
}

void from_json(const Json& json, ChildStatus& status) {
  if (member(json, "error").is_string()) status.error = clip(text_member(json, "error"), kMiB);
  if (member(json, "not_run").is_string()) {
    status.obstacle = NotRun("{}", clip(text_member(json, "not_run"), 1500))
                          .because(text_member(json, "proof"), member(json, "facts"));
  }
  for (const Json& note : member(json, "notes")) status.notes.push_back(plain_text(note));
}

void ChildProcess::start(std::vector<std::string> words,
                         std::map<std::string, std::string> variables) {
  auto [ours, theirs] = make_socket_pair();
  variables["TMPDIR"] = folder();
  process_ =
      std::make_unique<ContainedProcess>(Command{.words = std::move(words),
                                                 .variables = std::move(variables),
                                                 .descriptors = {{kChildChannel, theirs.get()}}},
                                         scratch_);
  channel_.emplace(std::move(ours));
}

void ChildProcess::send(const Json& message, const Deadline& deadline) {
  channel_->send(dump_json(message) + "\n", deadline);
}

Json ChildProcess::receive(const Deadline& deadline) {
  return parse_json(channel_->receive_line(deadline));
}

ProcessEnd ChildProcess::ending() {
  const std::optional<ExitStatus> status = process_->wait(Deadline(10));
  return status ? process_end_of(*status) : ProcessEnd();
}

std::string ChildProcess::stop() {
  process_->kill();
  return process_->output();
}

std::optional<Failure> failure_in(const std::function<void()>& steps, ChildProcess* child) {
  Failure failure;
  try {
    steps();
    return std::nullopt;
  } catch (const StepFailed& error) {
    failure.error = error.what();
  } catch (const TimedOut& error) {
    failure.ending.timeout_seconds = error.limit();
  } catch (const PeerClosed& error) {
    if (child != nullptr) failure.ending = child->ending();
    if (!failure.ending.known()) failure.error = error.what();
  }
  if (child != nullptr) failure.output = child->stop();
  return failure;
}

}  // namespace tvtriage
