#include "bundle/seal.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "bundle/digest.h"

namespace tvtriage {
namespace {

constexpr std::size_t kKeyLength = 64;

fs::path key_path() {
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && *state == '/') return fs::path(state) / "tvtriage/key";
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home != '/') throw Error("HOME is not set");
  return fs::path(home) / ".local/state/tvtriage/key";
}

// Mixed into the key, because a home folder may be shared between machines.
std::string machine_identity() {
  try {
    return read_file("/etc/machine-id", kKiB);
  } catch (const Error&) {
    std::array<char, 256> name{};
    ::gethostname(name.data(), name.size() - 1);
    return name.data();
  }
}

// Writes a temporary file and links it into place, so that concurrent captures get the same
// complete key.
void create_key(const fs::path& path) {
  fs::create_directories(path.parent_path());
  const TempDir aside(path.parent_path());
  const fs::path draft = aside.path() / "key";
  write_fully(open_file(draft, O_WRONLY | O_CREAT, 0600).get(), random_key());
  if (::link(draft.c_str(), path.c_str()) != 0 && errno != EEXIST) fs::rename(draft, path);
}

}  // namespace

std::optional<Sealer> Sealer::load() {
  try {
    const std::string key = read_file(key_path(), kKiB);
    if (key.size() < kKeyLength) return std::nullopt;
    return Sealer(key + machine_identity());
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Sealer> Sealer::load_or_create() {
  try {
    if (!fs::exists(key_path())) create_key(key_path());
  } catch (const std::exception&) {
    return std::nullopt;
  }
  return load();
}

std::string Sealer::seal(const Task& task, const Candidate& candidate) const {
  Files files = candidate.files;
  std::erase_if(files, [](const auto& file) { return is_later_file(file.first); });
  // An explicit list of fields, so that adding one to the record does not invalidate old seals.
  const Json covered = Json::array({task.target, task.device_type, task.settings, task.files,
                                    candidate.entry, candidate.arguments, files});
  return hmac_sha256(key_, dump_json(covered));
}

}  // namespace tvtriage
