#include "bundle/zip_form.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "bundle/blobs.h"
#include "bundle/schema.h"
#include "bundle/zip_archive.h"

namespace tvtriage {
namespace {

constexpr std::string_view kFormatName = "tvtriage-bundle";
constexpr std::string_view kManifest = "manifest.json";
constexpr std::uint64_t kMaxManifestSize = 512 * kMiB;
constexpr std::uint64_t kMaxTotalSize = 32 * kKiB * kMiB;

struct Contents {
  std::vector<Run> runs;
  std::vector<Task> tasks;
  std::vector<Candidate> candidates;
};

// Every file by its path in the zip.
Files members_of(const Contents& contents) {
  Files members;
  const auto add = [&](std::string_view folder, std::int64_t id, const Files& files) {
    for (const auto& [name, file] : files)
      members[fmt::format("{}/{}/{}", folder, id, name)] = file;
  };
  for (const Run& run : contents.runs) add("runs", run.id, run.files);
  for (const Task& task : contents.tasks) add("tasks", task.id, task.files);
  for (const Candidate& each : contents.candidates) add("candidates", each.number, each.files);
  return members;
}

Contents select(const Bundle& bundle, const std::set<std::int64_t>& selection) {
  Contents contents;
  std::set<std::int64_t> selected_tasks;
  bundle.for_each_candidate([&](const Candidate& candidate) {
    Candidate& copy = contents.candidates.emplace_back(candidate);
    if (selection.empty() || selection.contains(candidate.number)) {
      selected_tasks.insert(candidate.task);
      return;
    }
    std::erase_if(copy.files, [](const auto& file) { return !is_message_file(file.first); });
  });
  // Read after the candidates, so that a capture under way cannot leave one without its task.
  for (const auto& [id, task] : bundle.tasks()) {
    contents.tasks.push_back(task);
    if (!selection.empty() && !selected_tasks.contains(id)) contents.tasks.back().files.clear();
  }
  contents.runs = bundle.runs();
  for (Run& run : contents.runs) {
    run.spool.path.clear();
    // A device's whole log holds other apps' lines too. Candidates keep theirs.
    if (contents.candidates.empty()) continue;
    std::erase_if(run.files,
                  [](const auto& file) { return file.first.starts_with(file_name::kLogFolder); });
  }
  return contents;
}

// One record to a line: compact, and still fit for grep.
template <typename Record>
std::string manifest_list(const std::vector<Record>& records) {
  std::string text = "[";
  for (const Record& record : records) {
    text += text.size() == 1 ? "\n  " : ",\n  ";
    text += dump_json(json_with_files(record));
  }
  return text + "]";
}

std::string manifest_of(const Contents& contents) {
  return fmt::format(
      "{{\"format\": \"{}\",\n \"version\": {},\n \"runs\": {},\n \"tasks\": {},\n"
      " \"candidates\": {}}}\n",
      kFormatName, kFormatVersion, manifest_list(contents.runs), manifest_list(contents.tasks),
      manifest_list(contents.candidates));
}

template <typename Record>
std::vector<Record> parse_records(const Json& manifest, std::string_view key) {
  const Json& list = member(manifest, key);
  if (!list.is_array()) throw Error("it has no list of {}", key);
  std::vector<Record> records;
  for (const Json& json : list) {
    Record& record = records.emplace_back(json.get<Record>());
    for (const auto& file : member(json, "files").items()) {
      if (!is_safe_file_name(file.key())) {
        throw Error("the file name '{}' leaves its folder", clip(file.key(), 80));
      }
      record.files[file.key()] = file.value().template get<FileRef>();
    }
  }
  return records;
}

struct Manifest {
  std::string folder;  // not empty if the export was unpacked and its folder zipped again
  Json json;
};

Manifest find_manifest(const fs::path& path) {
  ZipReader zip(path);
  while (const std::optional<std::string> name = zip.next()) {
    const std::string folder = name->substr(0, name->find('/') + 1);
    if (*name != folder + std::string(kManifest)) continue;
    const std::string text = zip.read(kMaxManifestSize);
    try {
      Json json = parse_json(text);
      if (text_member(json, "format") == kFormatName) return {folder, std::move(json)};
    } catch (const Error& error) {
      throw Error("{}: damaged: {}: {}", path.native(), kManifest, error.what());
    }
  }
  throw Error("{}: not a tvtriage bundle (a zip without its {})", path.native(), kManifest);
}

Contents parse_contents(const fs::path& path, const Json& manifest) {
  const Json& version = member(manifest, "version");
  check_format_version(path.native(),
                       version.is_number_integer() ? version.get<std::int64_t>() : 0);
  try {
    Contents contents{parse_records<Run>(manifest, "runs"), parse_records<Task>(manifest, "tasks"),
                      parse_records<Candidate>(manifest, "candidates")};
    std::int64_t last = 0;
    for (const Candidate& candidate : contents.candidates) {
      if (candidate.number <= last) throw Error("candidate {} is out of order", candidate.number);
      last = candidate.number;
    }
    return contents;
  } catch (const Error& error) {
    throw Error("{}: damaged: {}: {}", path.native(), kManifest, error.what());
  }
}

void check_sizes(const fs::path& path, const Files& members) {
  std::uint64_t total = 0;
  for (const auto& [name, file] : members) {
    if (file.size > kMaxFileSize) {
      throw Error("{}: refused: {} is over {} MiB", path.native(), name, kMaxFileSize / kMiB);
    }
    total += file.size;
  }
  if (total > kMaxTotalSize) {
    throw Error("{}: refused: it unpacks to over {} GiB", path.native(),
                kMaxTotalSize / kMiB / kKiB);
  }
}

void load_members(const fs::path& path, const std::string& folder, Files wanted, Bundle& bundle) {
  ZipReader zip(path);
  while (const std::optional<std::string> name = zip.next()) {
    if (!name->starts_with(folder)) continue;
    const auto found = wanted.find(std::string_view(*name).substr(folder.size()));
    if (found == wanted.end()) continue;
    if (bundle.put_file(zip.read(found->second.size)) != found->second) {
      throw Error("{}: damaged: {} does not match its hash in the manifest", path.native(), *name);
    }
    wanted.erase(found);
  }
  if (!wanted.empty())
    throw Error("{}: damaged: {} is missing", path.native(), wanted.begin()->first);
}

}  // namespace

void write_zip(const Bundle& bundle, const std::set<std::int64_t>& selection,
               std::string_view summary, const fs::path& path) {
  const Contents contents = select(bundle, selection);
  const double started = contents.runs.empty() ? 0 : contents.runs.front().started;
  ZipWriter zip(path, static_cast<std::int64_t>(std::clamp(started, 0.0, 4e9)));
  zip.add("summary.txt", summary);
  zip.add(std::string(kManifest), manifest_of(contents));
  for (const auto& [name, file] : members_of(contents)) zip.add(name, bundle.read(file));
  zip.finish();
}

Bundle read_zip(const fs::path& path) {
  const Manifest manifest = find_manifest(path);
  const Contents contents = parse_contents(path, manifest.json);
  const Files members = members_of(contents);
  check_sizes(path, members);
  Bundle bundle = Bundle::create_temporary(path);
  bundle.transaction([&] {
    load_members(path, manifest.folder, members, bundle);
    for (const Run& run : contents.runs) bundle.put(run);
    for (const Task& task : contents.tasks) bundle.put(task);
    for (const Candidate& candidate : contents.candidates) bundle.put(candidate);
  });
  return bundle;
}

}  // namespace tvtriage
