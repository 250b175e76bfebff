#include "replay/local_tvm.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace tvtriage {
namespace {

constexpr int kChannelDescriptor = 3;
constexpr double kStartSeconds = 120;

void unpack_inputs(const Bundle& bundle, const Files& files, const fs::path& folder) {
  fs::create_directory(folder);
  for (const char* name :
       {"ir.json", "workload.json", "builder.pickle", "runner.pickle", "extractor.pickle"}) {
    if (files.contains(name)) write_file(folder / name, bundle.read(files, name));
  }
}

}  // namespace

std::string find_python(const std::vector<std::string>& choices) {
  // The current folder is taken off the path: a checkout named "tvm" there is no package.
  const std::string check =
      "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u;"
      "sys.exit(not getattr(u.find_spec('tvm'), 'origin', None))";
  for (const std::string& python : choices) {
    if (output_of({python, "-c", check}, 30)) return python;
  }
  throw NotRun(
      "found no Python with TVM (tried {}); activate its environment, or pass --python or --rpc",
      fmt::join(choices, ", "));
}

LocalTvm::LocalTvm(const std::string& python, std::string_view mode, const Bundle& bundle,
                   const Task& task, const Candidate& candidate,
                   std::map<std::string, std::string> variables) {
  const fs::path& folder = scratch_.path();
  unpack(helper_files(), folder / "helper");
  write_file(folder / "task.json", dump_json(task));
  unpack_inputs(bundle, task.files, folder / "task");
  unpack_inputs(bundle, candidate.files, folder / "candidate");

  auto [ours, theirs] = make_socket_pair();
  // TVM's temporary files go into our folder, because it cannot remove them if it crashes.
  variables["TMPDIR"] = folder;
  process_ = std::make_unique<ContainedProcess>(
      Command{.words = {python, "-u", folder / "helper/local_tvm.py", std::string(mode), folder},
              .variables = std::move(variables),
              .descriptors = {{kChannelDescriptor, theirs.get()}}},
      scratch_);
  theirs.close();
  channel_.emplace(std::move(ours));

  Json ready;
  try {
    ready = parse_json(channel_->receive_line(Deadline(kStartSeconds)));
  } catch (const PeerClosed&) {
    throw NotRun("{} {} while starting TVM", python, describe(ending()));
  } catch (const TimedOut&) {
    throw NotRun("{} did not start TVM within {} s", python, kStartSeconds);
  }
  if (ready.contains("not_ready")) throw NotRun("{}", clip(text_member(ready, "not_ready"), 400));
  version_ = text_member(ready, "tvm_version");
  for (const Json& note : member(ready, "notes")) notes_.push_back(plain_text(note));
}

Ending LocalTvm::ending() {
  const std::optional<ExitStatus> status = process_->wait(Deadline(10));
  return status ? ending_of(*status) : Ending();
}

std::string LocalTvm::stop() {
  process_->kill();
  return process_->output();
}

}  // namespace tvtriage
