#pragma once

#include <memory>
#include <optional>

#include "base/process.h"
#include "replay/channel.h"
#include "triage/matching/diagnosis.h"

namespace tvtriage {

constexpr int kHelperChannel = 3;

// A child on the other end of a socket pair, its descriptor 3. No port is opened, and the child's
// output and ending are ours.
class HelperProcess {
 public:
  // For its inputs, and its own temporary files, which it cannot remove if it crashes.
  const fs::path& folder() const { return scratch_.path(); }
  void start(std::vector<std::string> words, std::map<std::string, std::string> variables = {});

  Channel& channel() { return *channel_; }
  // One line of JSON.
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

// Runs `steps`, and describes the error that ends them, if any. NotRun passes through. `helper` is
// the process at the other end, or null for a remote server.
std::optional<Failure> failure_in(const std::function<void()>& steps, HelperProcess* helper);

}  // namespace tvtriage
