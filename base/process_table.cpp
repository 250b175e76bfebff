#include "base/process_table.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <iterator>
#include <map>
#include <optional>
#include <sstream>

#include "base/error.h"
#include "base/text.h"

namespace tvtriage {
namespace {

std::optional<std::string> proc_file(const std::string& name) {
  try {
    return read_file("/proc/" + name, 16 * kMiB);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> ids;
  std::error_code failed;
  for (fs::directory_iterator entry("/proc", failed), end; !failed && entry != end;
       entry.increment(failed)) {
    if (const pid_t id = std::atoi(entry->path().filename().c_str()); id > 0) ids.push_back(id);
  }
  return ids;
}

// /proc/ID/stat, whose fields are numbered as in proc(5).
class ProcessStat {
 public:
  enum Field { kState = 3, kParent = 4, kSession = 6, kUserTime = 14, kStartTime = 22 };

  explicit ProcessStat(pid_t process) {
    const std::string line = proc_file(fmt::format("{}/stat", process)).value_or("");
    const std::size_t open = line.find('(');
    const std::size_t close = line.rfind(')');
    if (open == std::string::npos || close == std::string::npos) return;
    name_ = line.substr(open + 1, close - open - 1);
    std::istringstream rest(line.substr(close + 1));
    fields_.assign(std::istream_iterator<std::string>(rest), {});
  }

  bool is_readable() const { return fields_.size() > kStartTime - kState; }
  bool is_zombie() const { return is_readable() && fields_.front() == "Z"; }
  const std::string& name() const { return name_; }
  std::int64_t number(int field) const {
    return is_readable() ? std::atoll(fields_[field - kState].c_str()) : 0;
  }

 private:
  std::string name_;
  std::vector<std::string> fields_;
};

// A daemon leads a session of its own. A script that does so was only detached from its terminal.
bool is_daemon(pid_t process) {
  const ProcessStat stat(process);
  return stat.number(ProcessStat::kSession) == process &&
         !starts_with_any(stat.name(), {"python", "sh", "bash", "zsh", "dash"}) &&
         !stat.name().ends_with(".sh") && !stat.name().ends_with(".py");
}

}  // namespace

std::vector<pid_t> process_tree(pid_t root) {
  if (root <= 0) return {};
  std::multimap<std::int64_t, pid_t> children;
  for (const pid_t id : all_processes())
    children.emplace(ProcessStat(id).number(ProcessStat::kParent), id);
  std::vector<pid_t> tree = {root};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    while (const auto child = children.extract(tree[next])) tree.push_back(child.mapped());
  }
  return tree;
}

double processor_seconds(const std::vector<pid_t>& processes) {
  constexpr int kTimeFields = 4;  // user and system time, its own and then its children's
  std::int64_t ticks = 0;
  for (const pid_t process : processes) {
    const ProcessStat stat(process);
    for (int field = 0; field < kTimeFields; ++field)
      ticks += stat.number(ProcessStat::kUserTime + field);
  }
  return static_cast<double>(ticks) / static_cast<double>(::sysconf(_SC_CLK_TCK));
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
  const std::optional<std::string> variables = proc_file(fmt::format("{}/environ", process));
  return variables ? contains(*variables, word) : !ProcessStat(process).is_zombie();
}

std::vector<pid_t> jobs_running_with(std::string_view word) {
  std::vector<pid_t> jobs = all_processes();
  std::erase_if(jobs, [&](pid_t id) {
    return !contains(proc_file(fmt::format("{}/environ", id)).value_or(""), word) || is_daemon(id);
  });
  return jobs;
}

std::string process_id_space() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  std::error_code ignored;
  return fmt::format("{} {} {}", host.data(), proc_file("sys/kernel/random/boot_id").value_or(""),
                     fs::read_symlink("/proc/self/ns/pid", ignored).native());
}

std::int64_t start_time_of(pid_t process) {
  if (process <= 0 || (::kill(process, 0) != 0 && errno == ESRCH)) return 0;
  const ProcessStat stat(process);
  if (!stat.is_readable()) return -1;
  return stat.is_zombie() ? 0 : std::max<std::int64_t>(1, stat.number(ProcessStat::kStartTime));
}

}  // namespace tvtriage
