#include "triage/inspection/artifact.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "triage/logs/encoding.h"

namespace tvtriage {
namespace {

constexpr int kMaxMembers = 10000;

bool is_tar(std::string_view bytes) {
  constexpr std::size_t kMagicAt = 257;
  return bytes.starts_with("\x1f\x8b") ||
         (bytes.size() > kMagicAt && bytes.substr(kMagicAt).starts_with("ustar"));
}

bool add_objects(std::string_view bytes, const std::string& name, Artifact& artifact) {
  if (!is_elf(bytes) && !is_mach_o(bytes)) return false;
  for (ObjectFile& object : is_elf(bytes) ? std::vector{read_elf(bytes)} : read_mach_o(bytes)) {
    object.name = name;
    artifact.objects.push_back(std::move(object));
  }
  for (Kernel& kernel : embedded_kernels(bytes)) artifact.kernels.push_back(std::move(kernel));
  return true;
}

void add_members(std::string_view bytes, Artifact& artifact) {
  const std::unique_ptr<archive, decltype(&archive_read_free)> tar(archive_read_new(),
                                                                   archive_read_free);
  const auto require = [&](bool ok) {
    const char* reason = archive_error_string(tar.get());
    if (!ok) throw Error("not a whole tar archive ({})", reason == nullptr ? "cut off" : reason);
  };
  // Anything but OK would mean a fall-back on the gzip program.
  require(archive_read_support_filter_gzip(tar.get()) == ARCHIVE_OK);
  archive_read_support_format_tar(tar.get());
  require(archive_read_open_memory(tar.get(), bytes.data(), bytes.size()) == ARCHIVE_OK);
  std::uint64_t left = kMaxArtifactSize;
  archive_entry* entry = nullptr;
  for (int count = 0, status = 0;
       (status = archive_read_next_header(tar.get(), &entry)) != ARCHIVE_EOF; ++count) {
    require(status >= ARCHIVE_WARN);
    const auto size = static_cast<std::uint64_t>(archive_entry_size(entry));
    if (count == kMaxMembers) throw Error("over the limit of {} members", kMaxMembers);
    if (size > left) throw Error("it unpacks to over the limit of {} MiB", kMaxArtifactSize / kMiB);
    left -= size;
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    const char* path = archive_entry_pathname(entry);
    const std::string name = clip(path == nullptr ? "?" : path, 200);
    std::string member(size, '\0');
    require(archive_read_data(tar.get(), member.data(), size) == static_cast<la_ssize_t>(size));
    try {
      // macOS adds a "._" file of attributes for each member.
      if (!add_objects(member, name, artifact) && !contains("/" + name, "/._"))
        artifact.unread.push_back(name);
    } catch (const Error& error) {
      throw Error("{}: {}", name, error.what());
    }
  }
}

std::string as_text(std::string_view bytes) {
  const Source source = as_utf8(source_of_memory(bytes));
  std::string text;
  std::string piece(64 * kKiB, '\0');
  while (const std::size_t count = source->read(piece.data(), piece.size()))
    text.append(piece, 0, count);
  return text;
}

}  // namespace

std::vector<std::string> Artifact::machines() const {
  std::vector<std::string> distinct;
  for (const ObjectFile& object : objects) {
    if (std::find(distinct.begin(), distinct.end(), object.machine) == distinct.end())
      distinct.push_back(object.machine);
  }
  return distinct;
}

Symbols Artifact::exports() const {
  Symbols all;
  for (const ObjectFile& object : objects) all.insert(object.exports.begin(), object.exports.end());
  return all;
}

Symbols Artifact::undefined() const {
  Symbols all;
  for (const ObjectFile& object : objects)
    all.insert(object.undefined.begin(), object.undefined.end());
  if (!is_archive) return all;  // the slices of a fat file are not linked together
  for (const ObjectFile& object : objects) {
    for (const std::string& name : object.exports) all.erase(name);
    for (const std::string& name : object.hidden) all.erase(name);
  }
  return all;
}

Artifact read_artifact(std::string_view bytes) {
  constexpr std::string_view kExpected =
      "an ELF or Mach-O file, a .tar of them, or CUDA, OpenCL, Metal or WGSL source with a kernel";
  if (bytes.empty()) throw Error("the file is empty");
  Artifact artifact;
  if (add_objects(bytes, "", artifact)) return artifact;
  if (is_tar(bytes)) {
    artifact.is_archive = true;
    add_members(bytes, artifact);
    if (artifact.objects.empty()) throw Error("the archive holds no ELF or Mach-O file");
    return artifact;
  }
  if (bytes.size() > kMaxSourceSize)
    throw Error("no object, and over the limit of {} MiB for source", kMaxSourceSize / kMiB);
  std::string text;
  try {
    text = as_text(bytes);
  } catch (const Error&) {
    throw Error("binary, and not {}", kExpected);
  }
  artifact.kernels = kernels_in(text);
  if (artifact.kernels.empty()) throw Error("not {}", kExpected);
  return artifact;
}

}  // namespace tvtriage
