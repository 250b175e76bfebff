#include "capture/output_bundle.h"

#include <fcntl.h>

#include "base/error.h"

namespace tvtriage {
namespace {

bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool is_plain_name(const fs::path& path) {
  constexpr std::size_t kLongest = 100;
  return path.extension() == ".tvt" && path.filename().native().size() <= kLongest;
}

}  // namespace

OutputBundle::OutputBundle(fs::path wanted, Notify notify, WriteLock::Purpose purpose)
    : wanted_(std::move(wanted)), notify_(std::move(notify)), purpose_(purpose) {
  write_at_free_name([&](const fs::path& draft) { Bundle::create(draft, path_); });
}

OutputBundle::OutputBundle(const WriteLock::Pointer& lock)
    : wanted_(lock->file()),
      notify_([](std::string_view) {}),
      purpose_(WriteLock::Purpose::kBackground),
      path_(wanted_),
      lock_(lock),
      bundle_(Bundle::resume(path_, lock)) {}

void OutputBundle::claim_free_name(const fs::path& wanted) {
  for (int number = 1;; ++number) {
    fs::path path = numbered_name(wanted, number);
    if (is_taken(path)) continue;
    const bool is_own = lock_ && path == path_ && lock_->is_held();
    WriteLock::Pointer lock = is_own ? lock_ : WriteLock::try_take(path, purpose_);
    if (!lock || is_taken(path)) continue;
    lock_ = std::move(lock);
    path_ = std::move(path);
    return;
  }
}

void OutputBundle::write_at_free_name(const std::function<void(const fs::path& draft)>& write) {
  const auto write_near = [&](const fs::path& wanted) {
    claim_free_name(wanted);
    const TempDir aside(lock_->scratch());
    const fs::path draft = create_at_free_name(aside.path() / "draft.tvt");
    write(draft);
    lock_->replace_with(draft);
    bundle_ = Bundle::resume(path_, lock_);
  };
  try {
    write_near(wanted_);
    if (path_ != wanted_)
      notify_(fmt::format("{} exists; writing {}", wanted_.native(), path_.native()));
  } catch (const std::exception& error) {
    // The name may be what was wrong with the path.
    write_near(temporary_root() / (is_plain_name(wanted_) ? wanted_.filename() : "run.tvt"));
    notify_(fmt::format("{}; writing {}", error.what(), path_.native()));
  }
}

bool OutputBundle::restore() {
  if (bundle_->is_in_place()) return false;
  if (is_same_file(path_, bundle_->file())) {
    lock_ = WriteLock::take(path_, purpose_);
    bundle_ = Bundle::resume(path_, lock_);
    return true;
  }
  notify_(fmt::format("{} was removed or moved; writing it again", path_.native()));
  write_at_free_name(
      [&](const fs::path& draft) { copy_bytes(bundle_->file(), open_file(draft, O_WRONLY)); });
  return true;
}

}  // namespace tvtriage
