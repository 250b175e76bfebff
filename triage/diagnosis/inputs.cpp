#include "triage/diagnosis/inputs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "triage/diagnosis/bundle_triage.h"
#include "triage/logs/log_triage.h"

namespace tvtriage {
namespace {

constexpr std::string_view kStandardInput = "-";
constexpr std::size_t kMaxFilesInFolder = 100000;

struct InputFile {
  fs::path path;
  bool named = true;  // by the user, not found in a folder
};

std::vector<fs::path> files_under(const fs::path& folder, TriageBuilder& builder) {
  std::vector<fs::path> files;
  std::vector<fs::path> folders = {folder};
  while (!folders.empty()) {
    const fs::path current = std::move(folders.back());
    folders.pop_back();
    std::error_code failed;
    for (const fs::directory_entry& entry : fs::directory_iterator(current, failed)) {
      std::error_code ignored;
      if (entry.path().filename().native().starts_with('.')) continue;
      if (entry.is_regular_file(ignored)) files.push_back(entry.path());
      if (entry.is_directory(ignored) && !entry.is_symlink(ignored))
        folders.push_back(entry.path());
      if (files.size() > kMaxFilesInFolder) {
        throw Error("{}: over the limit of {} files", folder.native(), kMaxFilesInFolder);
      }
    }
    if (failed && current == folder) throw Error("{}: {}", folder.native(), failed.message());
    if (failed)
      builder.add_note(fmt::format("Skipped {}: {}.", current.native(), failed.message()));
  }
  if (files.empty()) throw Error("{}: the folder has no files", folder.native());
  std::sort(files.begin(), files.end());
  return files;
}

// Source files are skipped: they contain error messages as strings, which are not failures.
bool is_source_code(const fs::path& path) {
  static const std::set<fs::path> extensions = {".py", ".c",  ".cc", ".cpp", ".h",   ".cu",
                                                ".cl", ".ll", ".sh", ".md",  ".toml"};
  return extensions.contains(path.extension());
}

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
    several_ = files_.size() > 1 || (!files_.empty() && !files_.front().named);
    bool read_any = false;
    for (const InputFile& file : files_) {
      try {
        read_file(file);
        read_any = true;
      } catch (const Error& error) {
        if (file.named) throw;
        builder_.add_note(fmt::format("Skipped {}.", error.what()));
      }
    }
    if (!read_any)
      throw Error("{}: no file there could be read as a log. {}", inputs.front(),
                  builder_.notes.front());
    if (device_ && !read_bundle_)
      builder_.add_note("--device was not used: only a bundle has the kernels.");
    Triage triage = logs_.finish();
    triage.of_one_bundle = read_bundle_ && !several_;
    return triage;
  }

 private:
  void list(const std::string& input) {
    std::error_code ignored;
    if (input == kStandardInput || !fs::is_directory(input, ignored)) {
      add({input});
      return;
    }
    for (fs::path& path : logs_under(input, builder_)) add({std::move(path), false});
  }

  // A file that is named twice is read once.
  void add(InputFile file) {
    struct stat status {};
    const bool piped = file.path == kStandardInput;
    if ((piped ? ::fstat(STDIN_FILENO, &status) : ::stat(file.path.c_str(), &status)) != 0) {
      throw Error("{}: {}", file.path.native(), errno_text());
    }
    if (!seen_.emplace(status.st_dev, status.st_ino).second) return;
    total_known_ = total_known_ && S_ISREG(status.st_mode);
    total_ += status.st_size;
    files_.push_back(std::move(file));
  }

  void read_file(const InputFile& file) {
    const bool piped = file.path == kStandardInput;
    const std::string name = piped ? "standard input" : file.path.native();
    const Fd opened = piped ? Fd() : open_file(file.path, O_RDONLY);
    Source bytes = source_of_descriptor(piped ? STDIN_FILENO : opened.get(), [this](auto count) {
      listeners_.on_progress(read_ += count, total_known_ ? total_ : 0);
    });
    try {
      if (bytes->peek(1).empty() && file.named && !several_) throw Error("the file is empty");
      if (!is_bundle(*bytes)) {
        logs_.read(std::move(bytes), several_ ? name : "", file.path);
        return;
      }
      if (!file.named) throw Error("a bundle or an archive is read only if you name it");
      if (piped) throw Error("a bundle cannot be piped; give its file's name");
    } catch (const Error& error) {
      throw Error("{}: {}", name, error.what());
    }
    // After damage, retry only this input: an earlier one may be a pipe, which cannot be read
    // twice.
    const TriageBuilder before = builder_;
    try {
      read_bundle(file.path, several_ ? name : "");
    } catch (const Damaged& damage) {
      listeners_.on_damage(damage);
      builder_ = before;
      read_bundle(file.path, several_ ? name : "");
    }
  }

  void read_bundle(const fs::path& path, std::string_view name) {
    const Bundle bundle = Bundle::open(path);
    if (bundle.last_number() == 0 && read_exported_logs(bundle, logs_)) return;
    add_bundle(bundle, name, catalogue_, device_, builder_);
    read_bundle_ = true;
  }

  const Catalogue& catalogue_;
  const std::optional<Device>& device_;
  const InputListeners& listeners_;
  TriageBuilder builder_;
  KeywordFinder finder_;
  LogTriage logs_;
  std::vector<InputFile> files_;
  std::set<std::pair<dev_t, ino_t>> seen_;
  bool several_ = false;
  bool read_bundle_ = false;
  bool total_known_ = true;
  std::uint64_t total_ = 0;
  std::uint64_t read_ = 0;
};

}  // namespace

bool is_bundle(ByteSource& bytes) {
  const std::string_view start = bytes.peek(15);
  return start.starts_with("PK\3\4") || start.starts_with("PK\5\6") || start == "SQLite format 3";
}

std::vector<fs::path> logs_under(const fs::path& folder, TriageBuilder& builder) {
  std::vector<fs::path> paths = files_under(folder, builder);
  std::erase_if(paths, is_source_code);
  if (paths.empty()) {
    throw Error("{}: the folder has only source code and Markdown; name a file to have it read",
                folder.native());
  }
  return paths;
}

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
