#include "triage/diagnosis/inputs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "triage/diagnosis/bundle_triage.h"
#include "triage/inputs/input_files.h"
#include "triage/logs/encoding.h"
#include "triage/logs/log_triage.h"

namespace tvtriage {
namespace {

// False if the bundle holds no exported logs.
bool read_exported_logs(const Bundle& bundle, LogTriage& logs) {
  bool found = false;
  for (const Run& run : bundle.runs()) {
    const std::vector<std::string> names = names_under(run.files, file_name::kInputFolder);
    for (const std::string& name : names) {
      const std::string text = bundle.read(run.files, name);
      logs.read(source_of_memory(text), names.size() > 1 ? name : "", name);
      found = true;
    }
  }
  return found;
}

class InputReader {
 public:
  InputReader(const Catalogue& catalogue, const std::optional<Device>& device,
              const InputListeners& listeners)
      : catalogue_(catalogue),
        device_(device),
        listeners_(listeners),
        finder_(catalogue),
        logs_(catalogue, finder_, builder_) {}

  Triage read(const std::vector<std::string>& inputs) {
    for (const std::string& input : inputs) list(input);
    several_ = files_.size() > 1 || !files_.front().is_named;
    bool read_any = false;
    for (const InputFile& file : files_) {
      try {
        file.is_bundle ? read_bundle_or_salvage(file.name) : read_log(file);
        read_any = true;
      } catch (const Error& error) {
        if (file.is_named) throw;
        builder_.add_note(fmt::format("Skipped {}.", error.what()));
        builder_.has_unread_parts |= dynamic_cast<const NotText*>(&error) == nullptr;
      }
    }
    if (!read_any)
      throw Error("{}: no file there could be read as a log. {}", inputs.front(),
                  builder_.notes.front());
    if (device_ && !read_bundle_)
      builder_.add_note("--device was not used: only a bundle has the kernels.");
    Triage triage = logs_.finish();
    triage.of_one_bundle = read_bundle_ && !several_;
    if (triage.of_one_bundle) triage.bundle = files_.front().name;
    if (only_bundle_) triage.unchecked = unchecked_results(*only_bundle_, triage);
    return triage;
  }

 private:
  // A file that is named twice is read once.
  bool is_new(const fs::path& path) {
    struct stat status {};
    const bool piped = path == kStandardInput;
    if ((piped ? ::fstat(STDIN_FILENO, &status) : ::stat(path.c_str(), &status)) != 0)
      throw Error("{}: {}", path.native(), errno_text());
    return seen_.emplace(status.st_dev, status.st_ino).second;
  }

  void list(const std::string& input) {
    if (!is_new(input)) return;
    InputFiles found = files_in_input(input);
    for (std::string& sentence : found.unread) builder_.add_note(std::move(sentence));
    builder_.has_unread_parts |= !found.unread.empty();
    total_ += found.size;
    for (InputFile& file : found.files) {
      total_known_ = total_known_ && !file.pipe;
      if (file.path == input || is_new(file.path)) files_.push_back(std::move(file));
    }
  }

  void read_log(const InputFile& file) {
    Source bytes = file.open(
        [this](auto count) { listeners_.on_progress(read_ += count, total_known_ ? total_ : 0); });
    try {
      const bool is_empty = bytes->peek(1).empty();
      if (is_empty && file.is_named && !several_) throw Error("the file is empty");
      const bool is_tuners = logs_.read(std::move(bytes), several_ ? file.name : "", file.name);
      // A folder holds all sorts of files, but the user named this one for a reason.
      builder_.has_unread_parts |= file.is_named && !is_tuners;
    } catch (const NotText& error) {
      throw NotText("{}: {}", file.name, error.what());
    } catch (const Error& error) {
      throw Error("{}: {}", file.name, error.what());
    }
  }

  // After damage, retry only this input: an earlier one may be a pipe, which cannot be read twice.
  void read_bundle_or_salvage(const std::string& name) {
    const TriageBuilder before = builder_;
    try {
      read_bundle(name, several_ ? name : "");
    } catch (const Damaged& damage) {
      listeners_.on_damage(damage);
      builder_ = before;
      read_bundle(name, several_ ? name : "");
    }
  }

  void read_bundle(const fs::path& path, std::string_view name) {
    Bundle bundle = Bundle::open(path);
    if (bundle.last_number() == 0 && read_exported_logs(bundle, logs_)) return;
    add_bundle(bundle, name, catalogue_, device_, builder_);
    read_bundle_ = true;
    if (!several_) only_bundle_.emplace(std::move(bundle));
  }

  const Catalogue& catalogue_;
  const std::optional<Device>& device_;
  const InputListeners& listeners_;
  TriageBuilder builder_;
  KeywordFinder finder_;
  LogTriage logs_;
  std::vector<InputFile> files_;
  std::set<std::pair<dev_t, ino_t>> seen_;
  std::optional<Bundle> only_bundle_;
  bool several_ = false;
  bool read_bundle_ = false;
  bool total_known_ = true;
  std::uint64_t total_ = 0;
  std::uint64_t read_ = 0;
};

}  // namespace

Triage triage_exported_logs(const Bundle& bundle, const Catalogue& catalogue) {
  TriageBuilder builder;
  const KeywordFinder finder(catalogue);
  LogTriage logs(catalogue, finder, builder);
  read_exported_logs(bundle, logs);
  return logs.finish();
}

Triage triage_inputs(const std::vector<std::string>& inputs, const Catalogue& catalogue,
                     const std::optional<Device>& device, const InputListeners& listeners) {
  return InputReader(catalogue, device, listeners).read(inputs);
}

}  // namespace tvtriage
