#include "cli/bundles.h"

#include <fcntl.h>

#include "base/text.h"
#include "bundle/salvage.h"
#include "capture/recovery.h"
#include "cli/terminal.h"
#include "triage/device_logs/device_logs.h"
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

Bundle open_bundle(const std::string& path) {
  recover_if_killed(path);
  return Bundle::open(path);
}

void go_on_after(const Damaged& damage) {
  if (!Bundle::salvage_from_now_on(damage.path())) throw Damaged(damage);
  const std::vector<Run> runs = Bundle::open(damage.path()).runs();
  warn(fmt::format("{}. Going on with what is intact", damage.what()));
  for (const std::string& gap : runs.at(0).gaps) {
    if (gap.starts_with(kLostToDamage)) warn(gap);
  }
}

bool is_bundle_file(const std::string& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  std::string start(4, '\0');
  read_fully(open_file(path, O_RDONLY).get(), start.data(), start.size());
  return start == "PK\3\4" || start == "PK\5\6" || Bundle::is_database(path);
}

void require_finished(const Bundle& bundle) {
  if (is_being_captured(bundle))
    throw Error("{}: capture is still writing it; wait for the run to end", bundle.label());
}

}  // namespace tvtriage::cli
