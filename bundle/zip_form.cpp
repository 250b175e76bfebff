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

struct Manifest {
  std::string folder;  // not empty if the export was unpacked and its folder zipped again
  Records records;
};

// Salvage needs all the records at hand, so none goes straight into `bundle` then.
Manifest find_manifest(const BundleFile& zip_file, bool salvages, Bundle& bundle) {
  const std::uint64_t limit = most_unpacked(zip_file.path, 32 * kMiB);
  ZipReader zip(zip_file, salvages);
  while (const std::optional<std::string> name = zip.next()) {
    std::string folder = name->substr(0, name->find('/') + 1);
    if (*name != folder + std::string(kManifest)) continue;
    std::optional<Records> records =
        read_manifest([&](char* buffer, std::size_t size) { return zip.read(buffer, size, limit); },
                      zip_file.name, salvages ? nullptr : &bundle);
    zip.read(limit);  // its checksum is tested at its end
    if (records) return {std::move(folder), std::move(*records)};
  }
  if (salvages)
    throw Damaged(zip_file.name, "cut off before the end of its manifest; copy it again");
  throw Error("{}: not a tvtriage bundle (a zip without its {})", zip_file.name, kManifest);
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
  const Records contents = records_with_files(bundle);
  const double started = contents.runs.empty() ? 0 : contents.runs.front().started;
  ZipWriter zip(path, static_cast<std::int64_t>(std::clamp(started, 4e8, 4e9)));
  std::vector<std::pair<std::string, std::uint64_t>> members;
  const auto add = [&](const std::string& name, std::string_view bytes) {
    zip.add(name, bytes);
    members.emplace_back(name, bytes.size());
  };
  // The manifest goes first, so that a truncated zip still lists its contents.
  std::uint64_t size = 0;
  write_manifest(bundle, contents, [&](std::string_view piece) { size += piece.size(); });
  zip.begin(members.emplace_back(kManifest, size).first, size);
  write_manifest(bundle, contents, [&](std::string_view piece) { zip.write(piece); });
  for (const auto& [name, text] : pages) add(name, text);
  for (const auto& [name, file] : members_of(contents)) add(name, bundle.read(file));
  zip.finish();
  return members;
}

Bundle read_zip(const BundleFile& zip_file, bool salvages) {
  Bundle bundle = Bundle::create_temporary(zip_file.name);
  bundle.transaction([&] {
    Manifest manifest = find_manifest(zip_file, salvages, bundle);
    Records& contents = manifest.records;
    const Files members = members_of(contents);
    check_sizes(zip_file, members);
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
