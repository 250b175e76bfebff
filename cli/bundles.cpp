#include "cli/bundles.h"

#include <fcntl.h>

#include <fmt/format.h>
#include "base/text.h"
#include "bundle/salvage.h"
#include "bundle/shared_file.h"
#include "capture/recovery.h"
#include "cli/terminal.h"
#include "triage/device_logs/device_logs.h"
#include "triage/inputs/input_files.h"
#include "triage/inspection/kernel_resources.h"

namespace tvtriage::cli {

void recover_if_killed(const std::string& path) {
  try {
    const std::int64_t count = recover(path, {measure_resources, match_logs});
    if (count > 0)
      warn(fmt::format("{}: recovered {} from its spool", path, counted(count, "candidate")));
  } catch (const Damaged&) {
    return;  // opening it will say so
  } catch (const std::exception& error) {
    warn(fmt::format("cannot add what its capture left in the spool: {}", error.what()));
  }
}

std::vector<std::string> bundles_in(const std::string& input) {
  std::vector<std::string> names = files_in_input(input).bundles();
  // Opening it says what it is instead.
  if (names.empty()) names.push_back(input == kStandardInput ? "/dev/stdin" : input);
  return names;
}

Bundle open_bundle(const std::string& input) {
  recover_if_killed(input);
  const std::vector<std::string> names = bundles_in(input);
  if (names.size() > 1) {
    throw Error("{}: it holds {} bundles; `tvtriage merge {}` makes one of them all", input,
                names.size(), shell_quote(input));
  }
  return Bundle::open(names.front());
}

void go_on_after(const Damaged& damage) {
  if (!Bundle::salvage_from_now_on(damage.path())) throw Damaged(damage);
  const std::vector<Run> runs = Bundle::open(damage.path()).runs();
  warn(fmt::format("{}. Going on with what is intact", damage.what()));
  for (const std::string& gap : runs.at(0).gaps) {
    if (gap.starts_with(kLostToDamage)) warn(gap);
  }
}

WriteLock::Pointer lock_for_change(const std::string& path) {
  recover_if_killed(path);
  WriteLock::Pointer lock = WriteLock::take(path, WriteLock::Purpose::kChange, warn);
  if (!Bundle::is_database(path)) return lock;
  undo_dead_transaction(*lock);
  if (has_events_to_come(path))
    throw Error("{}: capture is still writing it; wait for the run to end", path);
  return lock;
}

}  // namespace tvtriage::cli
