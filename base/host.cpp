#include "base/host.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>
#include <thread>

#include <iterator>
#include <sstream>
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

std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  std::error_code failed;
  for (fs::directory_iterator entry("/proc", failed), end; !failed && entry != end;
       entry.increment(failed)) {
    const pid_t id = std::atoi(entry->path().filename().c_str());
    Json status;
    if (id > 0) add_from_file(status, "parent", (entry->path() / "status").c_str(), "PPid");
    if (!status.is_null()) children.emplace(std::atoi(text_member(status, "parent").c_str()), id);
  }
  return children;
}

}  // namespace

std::string own_executable(const std::string& invoked_as) {
  std::error_code failed;
  const fs::path path = fs::canonical("/proc/self/exe", failed);
  return failed ? invoked_as : path.native();
}

std::vector<pid_t> process_tree(pid_t root) {
  if (root <= 0) return {};
  std::multimap<pid_t, pid_t> children = children_by_parent();
  std::vector<pid_t> tree = {root};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    while (const auto child = children.extract(tree[next])) tree.push_back(child.mapped());
  }
  return tree;
}

double processor_seconds(const std::vector<pid_t>& processes) {
  // proc(5): utime, stime, cutime and cstime are the 12th to 15th fields after the name.
  constexpr std::size_t kFirstField = 11;
  constexpr std::size_t kFields = 4;
  double ticks = 0;
  for (const pid_t process : processes) {
    Json stat;
    add_from_file(stat, "line", fmt::format("/proc/{}/stat", process).c_str(), "");
    const std::string line = text_member(stat, "line");
    std::istringstream after_name(line.substr(line.rfind(')') + 1));
    const std::vector<std::string> fields(std::istream_iterator<std::string>(after_name), {});
    for (std::size_t at = kFirstField; at < std::min(fields.size(), kFirstField + kFields); ++at)
      ticks += std::atof(fields[at].c_str());
  }
  return ticks / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

bool has_open(pid_t process, const fs::path& file) {
  std::error_code failed;
  const fs::path wanted = fs::canonical(file, failed);
  for (fs::directory_iterator entry(fmt::format("/proc/{}/fd", process), failed), end;
       !failed && entry != end; entry.increment(failed)) {
    if (std::error_code ignored; fs::read_symlink(entry->path(), ignored) == wanted) return true;
  }
  return false;
}

void signal_process_tree(pid_t root, int signal) {
  for (const pid_t id : process_tree(root)) ::kill(id, signal);
}

bool is_running_with(pid_t process, std::string_view word) {
  if (process <= 0 || ::kill(process, 0) != 0) return false;
  try {
    return contains(read_file(fmt::format("/proc/{}/environ", process), 16 * kMiB), word);
  } catch (const Error&) {
    Json status;
    add_from_file(status, "state", fmt::format("/proc/{}/status", process).c_str(), "State");
    return !text_member(status, "state").starts_with('Z');
  }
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
