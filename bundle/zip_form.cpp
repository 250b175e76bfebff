#include "bundle/zip_form.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "bundle/blobs.h"
#include "bundle/salvage.h"
#include "bundle/schema.h"
#include "bundle/zip_archive.h"

namespace tvtriage {
namespace {

constexpr std::uint64_t kMaxManifestSize = 512 * kMiB;
constexpr std::uint64_t kMaxTotalSize = 32 * kKiB * kMiB;

// Every file by its path in the zip.
Files members_of(const Records& contents) {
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

std::string manifest_of(const Records& contents) {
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

Manifest find_manifest(const BundleFile& zip_file, bool salvages) {
  ZipReader zip(zip_file, salvages);
  while (const std::optional<std::string> name = zip.next()) {
    const std::string folder = name->substr(0, name->find('/') + 1);
    if (*name != folder + std::string(kManifest)) continue;
    const std::string text =
        zip.read(std::min(kMaxManifestSize, most_unpacked(zip_file.path, 32 * kMiB)));
    try {
      Json json = parse_json(text);
      if (text_member(json, "format") == kFormatName) return {folder, std::move(json)};
    } catch (const Error& error) {
      throw Error("{}: damaged: {}: {}", zip_file.name, kManifest, error.what());
    }
  }
  if (salvages)
    throw Damaged(zip_file.name, "cut off before the end of its manifest; copy it again");
  throw Error("{}: not a tvtriage bundle (a zip without its {})", zip_file.name, kManifest);
}

Records parse_contents(const BundleFile& zip_file, const Json& manifest) {
  const Json& version = member(manifest, "version");
  check_format_version(zip_file.name,
                       version.is_number_integer() ? version.get<std::int64_t>() : 0);
  try {
    Records contents{parse_records<Run>(manifest, "runs"), parse_records<Task>(manifest, "tasks"),
                     parse_records<Candidate>(manifest, "candidates")};
    std::int64_t last = 0;
    for (const Candidate& candidate : contents.candidates) {
      if (candidate.number <= last) throw Error("candidate {} is out of order", candidate.number);
      last = candidate.number;
    }
    return contents;
  } catch (const Error& error) {
    throw Error("{}: damaged: {}: {}", zip_file.name, kManifest, error.what());
  }
}

void check_sizes(const BundleFile& zip_file, const Files& members) {
  std::uint64_t total = 0;
  for (const auto& [name, file] : members) {
    if (file.size > kMaxFileSize) {
      throw Error("{}: refused: {} is over {} MiB", zip_file.name, name, kMaxFileSize / kMiB);
    }
    total += file.size;
  }
  const std::uint64_t limit = most_unpacked(zip_file.path);
  if (total > limit) {
    throw Error("{}: refused: it unpacks to {}, over the limit of {} for a zip of its size",
                zip_file.name, size_text(total), size_text(limit));
  }
}

// Returns the hashes of the files that were loaded.
std::set<std::string> load_members(const BundleFile& zip_file, const std::string& folder,
                                   Files wanted, bool salvages, Bundle& bundle) {
  constexpr int kMostFaultsInARow = 100;
  std::set<std::string> loaded;
  ZipReader zip(zip_file, salvages);
  for (int faults = 0; faults < kMostFaultsInARow;) {
    try {
      const std::optional<std::string> name = zip.next();
      if (!name) break;
      if (!name->starts_with(folder)) continue;
      const auto found = wanted.find(std::string_view(*name).substr(folder.size()));
      if (found == wanted.end()) continue;
      const FileRef stated = wanted.extract(found).mapped();
      if (bundle.put_file(zip.read(stated.size)) != stated)
        throw Error("{}: refused: {} does not match its hash in the manifest", zip_file.name,
                    *name);
      loaded.insert(stated.sha256);
      faults = 0;
    } catch (const Damaged&) {
      if (!salvages) throw;
      ++faults;
    }
  }
  if (!salvages && !wanted.empty())
    throw Damaged(zip_file.name, fmt::format("damaged: {} is missing", wanted.begin()->first));
  return loaded;
}

}  // namespace

std::uint64_t most_unpacked(const fs::path& archive, std::uint64_t always_allowed) {
  constexpr std::uint64_t kMaxRatio = 300;
  return std::clamp(kMaxRatio * fs::file_size(archive), always_allowed, kMaxTotalSize);
}

std::vector<std::pair<std::string, std::uint64_t>> write_zip(const Bundle& bundle,
                                                             const std::vector<ZipPage>& pages,
                                                             const fs::path& path) {
  Records contents{bundle.runs()};
  for (const auto& [id, task] : bundle.tasks()) contents.tasks.push_back(task);
  bundle.for_each_candidate([&](const Candidate& each) { contents.candidates.push_back(each); });
  const double started = contents.runs.empty() ? 0 : contents.runs.front().started;
  ZipWriter zip(path, static_cast<std::int64_t>(std::clamp(started, 4e8, 4e9)));
  std::vector<std::pair<std::string, std::uint64_t>> members;
  const auto add = [&](const std::string& name, std::string_view bytes) {
    zip.add(name, bytes);
    members.emplace_back(name, bytes.size());
  };
  // The manifest goes first, so that a truncated zip still lists its contents.
  add(std::string(kManifest), manifest_of(contents));
  for (const auto& [name, text] : pages) add(name, text);
  for (const auto& [name, file] : members_of(contents)) add(name, bundle.read(file));
  zip.finish();
  return members;
}

Bundle read_zip(const BundleFile& zip_file, bool salvages) {
  const Manifest manifest = find_manifest(zip_file, salvages);
  Records contents = parse_contents(zip_file, manifest.json);
  const Files members = members_of(contents);
  check_sizes(zip_file, members);
  Bundle bundle = Bundle::create_temporary(zip_file.name);
  bundle.transaction([&] {
    const std::set<std::string> loaded =
        load_members(zip_file, manifest.folder, members, salvages, bundle);
    if (salvages) return store_salvaged(std::move(contents), loaded, {}, bundle);
    for (const Run& run : contents.runs) bundle.put(run);
    for (const Task& task : contents.tasks) bundle.put(task);
    for (const Candidate& candidate : contents.candidates) bundle.put(candidate);
  });
  return bundle;
}

}  // namespace tvtriage
