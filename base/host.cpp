#include "base/host.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <thread>

#include "base/process.h"
#include "base/text.h"

namespace tvtriage {
namespace {

// Sets `key` to what follows `label` on the first line of `path` that starts with it.
void add_from_file(Json& facts, const char* key, const char* path, std::string_view label) {
  std::string text;
  try {
    text = read_file(path, 4 * kMiB);
  } catch (const Error&) {
    return;
  }
  for (std::string_view line : split_lines(text)) {
    if (!line.starts_with(label)) continue;
    line.remove_prefix(std::min(line.find_first_not_of(" \t:=\"", label.size()), line.size()));
    if (line.ends_with('"')) line.remove_suffix(1);
    facts[key] = trim(line);
    return;
  }
}

// nvcc gives its version on a later line.
std::string_view version_line(std::string_view output) {
  const std::vector<std::string_view> lines = split_lines(output);
  for (const std::string_view line : lines) {
    if (contains(line, ", release ")) return line;
  }
  return lines.empty() ? "" : lines.front();
}

}  // namespace

std::string own_executable(const std::string& invoked_as) {
  std::error_code failed;
  const fs::path path = fs::canonical("/proc/self/exe", failed);
  return failed ? invoked_as : path.native();
}

void free_start_of_file([[maybe_unused]] const Fd& file, [[maybe_unused]] std::uint64_t size) {
#ifdef FALLOC_FL_PUNCH_HOLE
  const auto whole_blocks = static_cast<off_t>(size - size % (64 * kKiB));
  ::fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, whole_blocks);
#endif
}

Json describe_host() {
  Json host = Json::object();
  if (utsname system{}; ::uname(&system) == 0) {
    host["name"] = system.nodename;
    host["machine"] = system.machine;
    host["kernel"] = fmt::format("{} {}", system.sysname, system.release);
  }
  // Recorded so that an export made on another machine can redact the user name and home folder.
  const passwd* account = ::getpwuid(::getuid());
  if (const char* user = std::getenv("USER"); user != nullptr || account != nullptr)
    host["user"] = user != nullptr ? user : account->pw_name;
  if (const char* home = std::getenv("HOME")) host["home"] = home;
  add_from_file(host, "system", "/etc/os-release", "PRETTY_NAME");
  add_from_file(host, "cpu", "/proc/cpuinfo", "model name");
  host["cores"] = std::thread::hardware_concurrency();
  host["memory_bytes"] = std::int64_t{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE);
  return host;
}

Json driver_versions() {
  Json drivers = Json::object();
  add_from_file(drivers, "nvidia", "/proc/driver/nvidia/version", "NVRM version");
  add_from_file(drivers, "amdgpu", "/sys/module/amdgpu/version", "");
  add_from_file(drivers, "rocm", "/opt/rocm/.info/version", "");
  return drivers;
}

Json compiler_versions(const Json& paths) {
  Json compilers = Json::object();
  for (const auto& entry : paths.items()) {
    const std::string path = plain_text(entry.value());
    Json& compiler = compilers[entry.key()];
    compiler["path"] = path;
    if (const std::optional<std::string> output = output_of({path, "--version"}, 5)) {
      compiler["version"] = clip(version_line(*output), 200);
    }
  }
  return compilers;
}

}  // namespace tvtriage
