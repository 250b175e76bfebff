#include "cli/bundles.h"

#include <fcntl.h>

#include <fmt/format.h>
#include "base/text.h"
#include "bundle/salvage.h"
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

std::vector<Bundle> open_bundles(const std::string& input) {
  recover_if_killed(input);
  std::vector<Bundle> bundles;
  for (const std::string& name : files_in_input(input).bundles())
    bundles.push_back(Bundle::open(name));
  // Opening it says what it is instead.
  if (bundles.empty())
    bundles.push_back(Bundle::open(input == kStandardInput ? "/dev/stdin" : input));
  return bundles;
}

Bundle open_bundle(const std::string& input) {
  std::vector<Bundle> bundles = open_bundles(input);
  if (bundles.size() > 1) {
    throw Error("{}: it holds {} bundles; `tvtriage merge {}` makes one of them all", input,
                bundles.size(), shell_quote(input));
  }
  return std::move(bundles.front());
}

void go_on_after(const Damaged& damage) {
  if (!Bundle::salvage_from_now_on(damage.path())) throw Damaged(damage);
  const std::vector<Run> runs = Bundle::open(damage.path()).runs();
  warn(fmt::format("{}. Going on with what is intact", damage.what()));
  for (const std::string& gap : runs.at(0).gaps) {
    if (gap.starts_with(kLostToDamage)) warn(gap);
  }
}

void require_finished(const Bundle& bundle) {
  if (is_being_captured(bundle))
    throw Error("{}: capture is still writing it; wait for the run to end", bundle.label());
}

}  // namespace tvtriage::cli
