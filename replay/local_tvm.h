#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/embedded.h"
#include "base/process.h"
#include "bundle/bundle.h"
#include "replay/channel.h"
#include "replay/step_log.h"

namespace tvtriage {

std::span<const EmbeddedFile> helper_files();

// The first of `choices` that has TVM. Throws NotRun.
std::string find_python(const std::vector<std::string>& choices);

// The user's TVM in a child process, on the other end of a socket pair (see helper/local_tvm.py).
// No port is opened, and the child's output and ending are ours.
class LocalTvm {
 public:
  // Returns once TVM is ready, so that its slow start counts against no step. Throws NotRun.
  LocalTvm(const std::string& python, std::string_view mode, const Bundle& bundle, const Task& task,
           const Candidate& candidate, std::map<std::string, std::string> variables);

  Channel& channel() { return *channel_; }
  const std::string& version() const { return version_; }
  const std::vector<std::string>& notes() const { return notes_; }

  // After the channel has closed.
  Ending ending();
  // Kills the child and all that it started, and gives what they printed.
  std::string stop();

 private:
  TempDir scratch_;
  std::unique_ptr<ContainedProcess> process_;
  std::optional<Channel> channel_;
  std::string version_;
  std::vector<std::string> notes_;
};

}  // namespace tvtriage
