#pragma once

#include <memory>
#include <optional>

#include "base/process.h"
#include "replay/channel.h"
#include "replay/errors.h"
#include "triage/matching/diagnosis.h"

namespace tvtriage {

constexpr int kChildChannel = 3;

// What any child may say of a step.
struct ChildStatus {
  std::optional<std::string> error;  // the step failed
  std::optional<NotRun> obstacle;
  std::vector<std::string> notes;

  // Throws StepFailed or NotRun, if it holds either.
  void raise() const;
};

void to_json(Json& json, const ChildStatus& status);
void from_json(const Json& json, ChildStatus& status);

// A child on the other end of a socket pair, its descriptor 3. No port is opened, and the child's
// output and ending are ours.
class ChildProcess {
 public:
  // For its inputs, and its own temporary files, which it cannot remove if it crashes.
  const fs::path& folder() const { return scratch_.path(); }
  void start(std::vector<std::string> words, std::map<std::string, std::string> variables = {});

  // Each message is one line of JSON.
  void send(const Json& message, const Deadline& deadline);
  Json receive(const Deadline& deadline);
  // After the channel has closed.
  ProcessEnd ending();
  std::string output() const { return process_->output(); }
  // Kills the child and all that it started, and gives what they printed.
  std::string stop();

 private:
  TempDir scratch_;
  std::unique_ptr<ContainedProcess> process_;
  std::optional<Channel> channel_;
};

// Runs `steps`, and describes the error that ends them, if any. NotRun passes through. `child` is
// the process at the other end, which is stopped after an error, or null for a remote server.
std::optional<Failure> failure_in(const std::function<void()>& steps, ChildProcess* child);

}  // namespace tvtriage
