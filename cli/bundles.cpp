#include "cli/bundles.h"

#include "base/text.h"
#include "capture/recovery.h"
#include "cli/terminal.h"
#include "triage/device_logs/device_logs.h"
#include "triage/measures.h"

namespace tvtriage::cli {

void recover_if_killed(const std::string& path) {
  try {
    const std::int64_t count = recover(path, {measure, match_logs});
    if (count > 0)
      tell(fmt::format("{}: recovered {} from its spool", path, counted(count, "candidate")));
  } catch (const std::exception& error) {
    tell(fmt::format("cannot add what its capture left in the spool: {}", error.what()));
  }
}

Bundle open_bundle(const std::string& path) {
  recover_if_killed(path);
  return Bundle::open(path);
}

void require_finished(const Bundle& bundle) {
  if (is_being_captured(bundle))
    throw Error("{}: capture is still writing it; wait for the run to end", bundle.label());
}

}  // namespace tvtriage::cli
