#include "triage/inputs/input_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/text.h"
#include "bundle/bundle.h"
#include "bundle/zip_form.h"
#include "triage/inputs/archive_reader.h"
#include "triage/logs/decompression.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxFiles = 100000;
constexpr int kMaxNesting = 4;
constexpr std::size_t kChunkSize = 64 * kKiB;

// Files by their paths within one folder or archive.
using Members = std::map<std::string, fs::path>;

// Reads from another source, and keeps that and its file open.
class HeldSource : public ByteSource {
 public:
  HeldSource(std::shared_ptr<ByteSource> inner, Fd file, std::function<void(std::size_t)> on_read)
      : file_(std::move(file)), inner_(std::move(inner)), on_read_(std::move(on_read)) {}

 private:
  std::size_t produce(char* buffer, std::size_t size) override {
    const std::size_t count = inner_->read(buffer, size);
    if (on_read_) on_read_(count);
    return count;
  }

  Fd file_;
  std::shared_ptr<ByteSource> inner_;
  std::function<void(std::size_t)> on_read_;
};

Source source_of_file(const fs::path& path, std::function<void(std::size_t)> on_read = {}) {
  if (path == kStandardInput) return source_of_descriptor(STDIN_FILENO, std::move(on_read));
  Fd file = open_file(path, O_RDONLY);
  Source source = source_of_descriptor(file.get(), {});
  return std::make_unique<HeldSource>(std::move(source), std::move(file), std::move(on_read));
}

// The names inside an archive are never used as paths.
fs::path new_scratch_file() {
  static const TempDir scratch;
  static std::uint64_t count = 0;
  return scratch.path() / std::to_string(++count);
}

// Source files contain error messages as strings, which are not failures.
bool is_source_code(const fs::path& path) {
  static const std::set<fs::path> extensions = {".py", ".c",  ".cc", ".cpp", ".h",   ".cu",
                                                ".cl", ".ll", ".sh", ".md",  ".toml"};
  return extensions.contains(path.extension());
}

bool is_hidden(const fs::path& name) {
  return name.filename().native().starts_with('.') ||
         std::any_of(name.begin(), name.end(),
                     [](const fs::path& part) { return part == ".git" || part == "__MACOSX"; });
}

bool is_exports_manifest(std::string_view start) {
  return contains(start, fmt::format("\"{}\"", kFormatName));
}

bool is_exports_manifest(const fs::path& name, const fs::path& file) {
  return name.filename() == kManifest &&
         is_exports_manifest(source_of_file(file)->peek(kChunkSize));
}

// The zip as `export` wrote it, or with its folder around it.
bool is_export(const fs::path& zip) {
  ArchiveReader reader(zip);
  for (std::size_t count = 0; count < kMaxFiles; ++count) {
    const std::optional<std::string> name = reader.next();
    if (!name) break;
    if (name->substr(name->find('/') + 1) != kManifest) continue;
    std::string start(kChunkSize, '\0');
    start.resize(reader.read(start.data(), start.size()));
    if (is_exports_manifest(start) || !reader.problem().empty()) return true;
  }
  return false;
}

class InputLister {
 public:
  explicit InputLister(const std::string& input) : input_(input) {}

  InputFiles list() {
    std::error_code ignored;
    const bool is_piped = input_ == kStandardInput;
    const std::string name = is_piped ? "standard input" : input_;
    if (!is_piped && fs::is_directory(input_, ignored)) {
      add_folder(input_);
    } else if (is_piped || !fs::is_regular_file(input_, ignored)) {
      add_pipe(name);
    } else if (is_exports_manifest(input_, input_)) {
      add_export(members_of_folder(fs::absolute(input_).parent_path(), true), "", name);
    } else {
      add_file(input_, name, 0);
    }
    leave_out_logs_beside_bundles(name);
    if (found_.files.empty()) {
      throw Error("{}: {}", name,
                  !found_.unread.empty() ? found_.unread.front()
                  : has_source_code_
                      ? "it has only source code and Markdown; name a file to have it read"
                      : "it has no files");
    }
    // An input that is one bundle, however packed, goes by the user's own name for it.
    const bool has_one_bundle = found_.bundles().size() == 1;
    if (has_one_bundle && found_.files.size() == 1) found_.files[0].is_named = true;
    for (InputFile& file : found_.files) {
      if (!file.is_bundle) continue;
      if (has_one_bundle) file.name = name;
      if (file.name != file.path) Bundle::read_from_now_on(file.name, file.path);
    }
    return std::move(found_);
  }

 private:
  // They are most often of the same run, which would then count twice.
  void leave_out_logs_beside_bundles(const std::string& name) {
    const auto is_log = [](const InputFile& file) { return !file.is_bundle; };
    const auto logs = std::count_if(found_.files.begin(), found_.files.end(), is_log);
    if (logs == 0 || logs == std::ssize(found_.files)) return;
    std::erase_if(found_.files, is_log);
    found_.unread.push_back(
        fmt::format("Skipped {} beside the bundle in {}; to have them read, unpack and name them.",
                    counted(logs, "other file"), name));
  }

  void add_pipe(const std::string& name) {
    const std::shared_ptr<ByteSource> pipe = source_of_file(input_);
    if (container_in(*pipe, name) == Container::kNone) {
      found_.files.push_back({.name = name, .path = input_, .pipe = pipe});
      return;
    }
    most_bytes_ = 32 * kKiB * kMiB;
    const fs::path copy = unpack([&](char* to, std::size_t size) { return pipe->read(to, size); });
    most_bytes_ = unpacked_bytes_ = 0;
    add_file(copy, name, 0);
  }

  static Container container_in(ByteSource& bytes, const std::string& name) {
    try {
      return container_of(bytes);
    } catch (const Error& error) {
      throw Error("{}: {}", name, error.what());
    }
  }

  void add_found(const fs::path& path, const std::string& name, bool is_bundle) {
    found_.files.push_back({name, path, is_bundle, name == input_ || name == "standard input"});
    std::error_code failed;
    if (const std::uint64_t size = fs::file_size(path, failed); !failed) found_.size += size;
  }

  void add_file(fs::path path, const std::string& name, int depth) {
    Source bytes = source_of_file(path);
    const Container container = container_in(*bytes, name);
    if (container == Container::kNone) return add_found(path, name, false);
    if (depth == 0) most_bytes_ += most_unpacked(path);
    if (depth > kMaxNesting)
      throw Error("{}: refused: archives are nested more than {} deep", input_, kMaxNesting);
    bool damaged = false;
    if (is_compressed(*bytes)) {
      bytes = decompressed(std::move(bytes), damaged);
      path = unpack([&](char* to, std::size_t size) {
        try {
          return bytes->read(to, size);
        } catch (const Error& error) {
          throw Error("{}: {}", name, error.what());
        }
      });
    }
    // A bundle's own reader reports what it has lost.
    if (container == Container::kDatabase || (container == Container::kZip && is_export(path)))
      return add_found(path, name, true);

    ArchiveReader reader(path);
    Members members;
    while (const std::optional<std::string> member = reader.next()) {
      count_file();
      if (!is_hidden(*member))
        members[*member] = unpack(std::bind_front(&ArchiveReader::read, &reader));
    }
    if (damaged || !reader.problem().empty()) {
      found_.unread.push_back(fmt::format("Not all of {} could be read: {}.", name,
                                          damaged ? "it is cut off or damaged" : reader.problem()));
    }
    for (const auto& [folder, files] : take_exports(members))
      add_export(files, folder, fs::path(name) / folder);
    for (const auto& [member, file] : without_source_code(std::move(members)))
      add_file(file, fs::path(name) / member, depth + 1);
  }

  // A folder of logs often holds a bundle or an archive of the same run, which would count twice.
  void add_folder(const fs::path& folder) {
    Members members = members_of_folder(folder, false);
    const std::map<std::string, Members> exports = take_exports(members);
    Members packed;
    for (const auto& [member, file] : without_source_code(std::move(members))) {
      try {
        if (container_of(*source_of_file(file)) == Container::kNone) {
          add_found(file, file, false);
        } else {
          packed[member] = file;
        }
      } catch (const Error& error) {
        found_.unread.push_back(fmt::format("Skipped {}.", error.what()));
      }
    }
    const bool has_logs = !found_.files.empty();
    const auto skip = [&](const fs::path& name) {
      found_.unread.push_back(fmt::format(
          "Skipped {}: a bundle or an archive is read only if you name it.", name.native()));
    };
    for (const auto& [prefix, files] : exports)
      has_logs ? skip(folder / prefix) : add_export(files, prefix, folder / prefix);
    for (const auto& [member, file] : packed) has_logs ? skip(file) : add_file(file, file, 0);
  }

  Members members_of_folder(const fs::path& folder, bool only_export) {
    Members members;
    for (std::vector<fs::path> folders = {folder}; !folders.empty();) {
      const fs::path current = std::move(folders.back());
      folders.pop_back();
      std::error_code failed;
      for (const fs::directory_entry& entry : fs::directory_iterator(current, failed)) {
        std::error_code ignored;
        const std::string member = entry.path().lexically_relative(folder);
        if (is_hidden(entry.path().filename()) || (only_export && !belongs_to_export(member + "/")))
          continue;
        if (entry.is_regular_file(ignored)) {
          count_file();
          members[member] = entry.path();
        }
        if (entry.is_directory(ignored) && !entry.is_symlink(ignored))
          folders.push_back(entry.path());
      }
      if (failed && current == folder) throw Error("{}: {}", folder.native(), failed.message());
      if (failed)
        found_.unread.push_back(fmt::format("Skipped {}: {}.", current.native(), failed.message()));
    }
    return members;
  }

  static bool belongs_to_export(std::string_view member) {
    return starts_with_any(member, {kManifest, "runs/", "tasks/", "candidates/"});
  }

  // Moves the files of each unpacked export out of `members`. The keys are their folders.
  static std::map<std::string, Members> take_exports(Members& members) {
    std::map<std::string, Members> exports;
    for (const auto& [member, file] : members) {
      if (is_exports_manifest(member, file))
        exports[member.substr(0, member.size() - kManifest.size())];
    }
    for (auto& [folder, files] : exports) {
      for (auto each = members.lower_bound(folder);
           each != members.end() && each->first.starts_with(folder);)
        files.insert(members.extract(each++));
    }
    return exports;
  }

  // Zips it again, so that the one reader of exports checks it.
  void add_export(const Members& files, const std::string& folder, const std::string& name) {
    const fs::path path = new_scratch_file();
    ZipWriter zip(path, 0);
    zip.add(std::string(kManifest),
            read_file(files.at(folder + std::string(kManifest)), kMaxFileSize));
    for (const auto& [member, file] : files) {
      const std::string inner = member.substr(folder.size());
      if (inner != kManifest && belongs_to_export(inner))
        zip.add(inner, read_file(file, kMaxFileSize));
    }
    zip.finish();
    add_found(path, name, true);
  }

  Members without_source_code(Members members) {
    const auto is_source = [](const auto& member) { return is_source_code(member.first); };
    has_source_code_ |= std::erase_if(members, is_source) > 0;
    return members;
  }

  void count_file() {
    if (++file_count_ > kMaxFiles) throw Error("{}: over the limit of {} files", input_, kMaxFiles);
  }

  fs::path unpack(const std::function<std::size_t(char*, std::size_t)>& read) {
    fs::path path = new_scratch_file();
    const Fd file = open_file(path, O_WRONLY | O_CREAT, 0600);
    std::array<char, kChunkSize> chunk;
    while (const std::size_t count = read(chunk.data(), chunk.size())) {
      if ((unpacked_bytes_ += count) > most_bytes_) {
        throw Error("{}: refused: it unpacks to over {}, the limit for an archive of its size",
                    input_, size_text(most_bytes_));
      }
      write_fully(file.get(), {chunk.data(), count});
    }
    return path;
  }

  const std::string& input_;
  InputFiles found_;
  std::size_t file_count_ = 0;
  std::uint64_t unpacked_bytes_ = 0;
  std::uint64_t most_bytes_ = 0;
  bool has_source_code_ = false;
};

}  // namespace

Source InputFile::open(std::function<void(std::size_t)> on_read) const {
  if (!pipe) return source_of_file(path, std::move(on_read));
  return std::make_unique<HeldSource>(pipe, Fd(), std::move(on_read));
}

std::vector<std::string> InputFiles::bundles() const {
  std::vector<std::string> names;
  for (const InputFile& file : files) {
    if (file.is_bundle) names.push_back(file.name);
  }
  return names;
}

InputFiles files_in_input(const std::string& input) {
  // A command may read an input again, as it does after damage. Only a pipe of text is not kept.
  static std::map<std::string, InputFiles> known;
  if (const auto found = known.find(input); found != known.end()) return found->second;
  InputFiles files = InputLister(input).list();
  if (!files.files.front().pipe) known[input] = files;
  return files;
}

}  // namespace tvtriage
