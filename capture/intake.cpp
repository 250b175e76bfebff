#include "capture/intake.h"

#include "base/error.h"
#include "base/text.h"
#include "base/time_stamp.h"

namespace tvtriage {
namespace {

constexpr double kLeastMatchInterval = 3;
constexpr double kRestPerMatchTime = 50;
constexpr std::uint64_t kMostUnmatchedBytes = 2 * kMiB;
constexpr double kPauseAfterFailure = 2;
constexpr int kMostPausesInARow = 120;
constexpr std::uint64_t kRoomLeftToTheRun = 16 * kMiB;

// The free bytes on the disk of `path`, if they are too few to take more from the run.
std::optional<std::uint64_t> scarce_room(const fs::path& path, std::uint64_t wanted = 0) {
  std::error_code failed;
  const fs::space_info space = fs::space(path, failed);
  const std::uint64_t least = std::min<std::uint64_t>(kRoomLeftToTheRun, space.capacity / 10);
  const bool is_scarce = !failed && space.capacity > 0 && space.available < std::max(least, wanted);
  return is_scarce ? std::optional(space.available) : std::nullopt;
}

}  // namespace

// Events that wait may take half of the free room.
void leave_room_for_run(const Spool& spool, std::uint64_t unread) {
  if (scarce_room(spool.path(), unread)) {
    spool.close();
  } else if (spool.is_closed()) {
    spool.reopen();
  }
}

Intake::Intake(Spool& spool, OutputBundle& output, Run run, Analysis analysis,
               OutputBundle::Notify notify)
    : spool_(spool),
      output_(output),
      analysis_(std::move(analysis)),
      notify_(std::move(notify)),
      read_(run.spool),
      run_started_(run.started),
      last_guarded_(seconds_since_1970()),
      next_match_(kLeastMatchInterval) {
  spool_.claim(run.uid, output.path());
  recorder_.emplace(output.bundle(), spool_, std::move(run), Sealer::load_or_create(), analysis_);
  if (spool_.is_closed()) recorder_->note_loss(std::string(kSpoolWasClosed));
}

void Intake::note_loss(double since, std::string_view reason) {
  losses_.push_back(fmt::format("from {:.0f} s to {:.0f} s into the run, {}",
                                std::floor(since - run_started_),
                                std::ceil(seconds_since_1970() - run_started_), reason));
}

void Intake::guard_spool() {
  const double before = std::exchange(last_guarded_, seconds_since_1970());
  if (recorder_) read_ = recorder_->run().spool;
  try {
    if (spool_.repair(read_)) note_loss(before, "when something removed the spool's files");
    leave_room_for_run(spool_, is_reading_ ? 0 : spool_.backlog(read_));
  } catch (const std::exception&) {  // there is no room to do either
    spool_.close();
  }
  if (spool_.is_closed()) {
    closed_since_ = closed_since_.value_or(before);
  } else if (closed_since_) {
    note_loss(*std::exchange(closed_since_, std::nullopt), kSpoolWasClosed);
  }
}

Recorder& Intake::catch_up() {
  guard_spool();
  try {
    // Another process may have changed the bundle while it was not ours.
    if (output_.restore()) {
      recorder_.reset();
      spool_.claim(spool_.run_uid(), output_.path());
    }
    if (!recorder_) {
      recorder_.emplace(output_.bundle(), spool_, output_.bundle().runs().at(0), Sealer::load(),
                        analysis_);
    }
    for (const std::string& loss : losses_) recorder_->note_loss(loss);
    losses_.clear();
    recorder_->drain();
  } catch (...) {
    recorder_.reset();
    throw;
  }
  spool_.note_reading();
  return *recorder_;
}

// Each match goes over all of the run's sessions, so it is done less often as the run grows. A
// flood of lines does not wait for that, or it would all be left for the end.
void Intake::match_logs_if_due() {
  const std::uint64_t unmatched = spool_.logs().size() - recorder_->run().spool.logs;
  if (!next_match_.passed() && unmatched < kMostUnmatchedBytes) return;
  const Deadline matching(0);
  recorder_->drain_logs();
  const double rest = unmatched < kMostUnmatchedBytes ? kRestPerMatchTime * matching.elapsed() : 0;
  next_match_ =
      Deadline(std::max({kLeastMatchInterval, rest, whole_run_.elapsed() / kRestPerMatchTime}));
}

void Intake::step(const std::function<void(Recorder&)>& then) {
  pauses_in_a_row_ = output_.is_pause_wanted() ? pauses_in_a_row_ % kMostPausesInARow + 1 : 0;
  const bool pauses = pauses_in_a_row_ > 0 && pauses_in_a_row_ < kMostPausesInARow;
  if (pauses || !next_try_.passed()) {
    is_reading_ = false;
    return guard_spool();
  }
  try {
    if (const std::optional<std::uint64_t> room = scarce_room(output_.path()))
      throw Error("{}: only {} left on its disk", output_.path().native(), size_text(*room));
    is_reading_ = true;
    catch_up();
  } catch (const std::exception& error) {
    return wait_after(error);
  }
  try {
    match_logs_if_due();
    if (then) then(*recorder_);
  } catch (const std::exception& error) {
    recorder_.reset();
    wait_after(error);
  }
}

void Intake::wait_after(const std::exception& error) {
  is_reading_ = false;
  next_try_ = Deadline(kPauseAfterFailure);
  guard_spool();
  if (!std::exchange(has_warned_, true))
    notify_(fmt::format("the bundle cannot be written for now, so the run's events wait in {}: {}",
                        spool_.path().native(), error.what()));
}

}  // namespace tvtriage
