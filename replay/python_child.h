#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/embedded.h"
#include "replay/child_process.h"
#include "replay/replay_case.h"

namespace tvtriage {

std::span<const EmbeddedFile> helper_files();
std::span<const EmbeddedFile> shared_hook_files();

// Which TVM to start, and how.
struct TvmChoice {
  std::string python;        // empty: look for one
  std::string target;        // empty: the run's
  bool rebuild = false;      // from the trace, rather than from the IR that came of it
  bool own_capture = false;  // then the run's own Python and variables come first
};

// The first Python that has TVM. Throws NotRun.
std::string find_python(const TvmChoice& choice, const ReplayCase& replay_case);

// The user's TVM in a child process (see helper/local_tvm.py).
class LocalTvm {
 public:
  // Returns once TVM is ready, so that its slow start counts against no step. Throws NotRun.
  LocalTvm(const TvmChoice& choice, const ReplayCase& replay_case, Json request);

  HelperProcess& process() { return *process_; }
  const std::string& python() const { return python_; }
  std::string version() const { return text_member(ready_, "tvm_version"); }
  std::string llvm_version() const;
  // That it will build for.
  const Json& target() const { return member(ready_, "target"); }
  // The stored form that it loaded.
  std::string form() const { return text_member(ready_, "form"); }
  const std::vector<std::string>& notes() const { return notes_; }
  // "this machine, with TVM 0.27.0 (python3)".
  std::string where() const;

  // Fills in what the helper has built, over `known`.
  Program built(const Json& described, Program known) const;

 private:
  // Gives the form whose loading killed it, or nothing once it is ready.
  std::string start(const ReplayCase& replay_case, const Json& request);

  std::string python_;
  std::map<std::string, std::string> variables_;
  std::optional<HelperProcess> process_;
  Json ready_;
  std::vector<std::string> notes_;
};

}  // namespace tvtriage
