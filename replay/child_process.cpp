#include "replay/child_process.h"

#include "tuners/tvm/rpc/client.h"
#include "replay/step_log.h"

namespace tvtriage {

void HelperProcess::start(std::vector<std::string> words,
                          std::map<std::string, std::string> variables) {
  auto [ours, theirs] = make_socket_pair();
  variables["TMPDIR"] = folder();
  process_ =
      std::make_unique<ContainedProcess>(Command{.words = std::move(words),
                                                 .variables = std::move(variables),
                                                 .descriptors = {{kHelperChannel, theirs.get()}}},
                                         scratch_);
  channel_.emplace(std::move(ours));
}

Json HelperProcess::receive(const Deadline& deadline) {
  return parse_json(channel_->receive_line(deadline));
}

ProcessEnd HelperProcess::ending() {
  const std::optional<ExitStatus> status = process_->wait(Deadline(10));
  return status ? process_end_of(*status) : ProcessEnd();
}

std::string HelperProcess::stop() {
  process_->kill();
  return process_->output();
}

std::optional<Failure> failure_in(const std::function<void()>& steps, HelperProcess* helper) {
  Failure failure;
  try {
    steps();
    return std::nullopt;
  } catch (const rpc::RemoteError& error) {
    failure.error = error.what();
  } catch (const StepFailed& error) {
    failure.error = error.what();
  } catch (const rpc::ProtocolError& error) {
    failure.error = fmt::format("the server broke the protocol: {}", error.what());
  } catch (const TimedOut& error) {
    failure.ending.timeout_seconds = error.limit();
  } catch (const PeerClosed& error) {
    if (helper != nullptr) failure.ending = helper->ending();
    if (!failure.ending.known()) failure.error = error.what();
  }
  if (helper != nullptr) failure.output = helper->stop();
  return failure;
}

}  // namespace tvtriage
