#include "capture/recovery.h"

#include <algorithm>

namespace tvtriage {
namespace {

std::optional<Run> unfinished_run(const fs::path& path) {
  if (!Bundle::is_database(path)) return std::nullopt;
  try {
    const std::vector<Run> runs = Bundle::open(path).runs();
    if (runs.size() == 1 && !runs.front().spool.path.empty()) return runs.front();
  } catch (const Error&) {  // reported later, when the bundle is opened for use
  }
  return std::nullopt;
}

}  // namespace

std::int64_t recover(const fs::path& path, const Analysis& analysis) {
  const std::optional<Run> seen = unfinished_run(path);
  const std::unique_ptr<Spool> spool = seen ? Spool::take_over(*seen, path) : nullptr;
  // Read again, since another command may have had the lock meanwhile.
  const std::optional<Run> run = spool ? unfinished_run(path) : std::nullopt;
  if (!run) return 0;
  Bundle bundle = Bundle::resume(path);
  const std::int64_t before = bundle.last_number();
  Recorder recorder(bundle, *spool, *run, Sealer::load(), analysis);
  if (spool->has_living_owner()) {
    recorder.drain();
    recorder.drain_logs();
  } else {
    recorder.finish();
    spool->keep(false);
  }
  return bundle.last_number() - before;
}

bool is_being_captured(const Bundle& bundle) {
  const std::vector<Run> runs = bundle.runs();
  return std::any_of(runs.begin(), runs.end(), Spool::exists_for);
}

}  // namespace tvtriage
