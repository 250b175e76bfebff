#include "capture/recovery.h"

#include <algorithm>
#include <thread>
#include "base/deadline.h"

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

// Null while the run is being recorded. If it is over, whoever has the lock is about to finish it.
WriteLock::Pointer lock_for_recovery(const fs::path& path, Spool& spool) {
  constexpr double kPatience = 30;
  for (const Deadline deadline(kPatience); !deadline.passed();) {
    const std::optional<WriteLock::Holder> holder = WriteLock::holder_of(path);
    if (holder && (holder->purpose == WriteLock::Purpose::kCapture || spool.has_possible_writer()))
      return nullptr;
    if (WriteLock::Pointer lock = holder ? nullptr : WriteLock::try_take(path)) return lock;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return nullptr;
}

}  // namespace

std::int64_t recover(const fs::path& path, const Analysis& analysis) {
  const std::optional<Run> seen = unfinished_run(path);
  const std::unique_ptr<Spool> spool = seen ? Spool::of(*seen, path) : nullptr;
  WriteLock::Pointer lock = spool ? lock_for_recovery(path, *spool) : nullptr;
  if (!lock) return 0;
  Bundle bundle = Bundle::resume(path, std::move(lock));
  // Read again, since another command may have had the lock meanwhile.
  const Run run = bundle.runs().at(0);
  if (run.spool.path != seen->spool.path) return 0;

  const std::int64_t before = bundle.last_number();
  const bool goes_on = spool->has_possible_writer();
  Recorder recorder(bundle, *spool, run, Sealer::load(), analysis);
  if (goes_on) {
    recorder.drain();
    recorder.drain_logs();
  } else {
    recorder.finish();
    spool->keep(false);
  }
  return bundle.last_number() - before;
}

bool has_events_to_come(const fs::path& path) {
  const std::optional<Run> run = unfinished_run(path);
  return run && Spool::of(*run, path) != nullptr;
}

}  // namespace tvtriage
