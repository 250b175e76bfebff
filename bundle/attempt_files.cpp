#include "bundle/attempt_files.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "bundle/damage.h"
#include "bundle/digest.h"

namespace tvtriage {
namespace {

constexpr std::uint64_t kMaxAttemptsBeside = 512 * kMiB;

std::string candidate_identity(const Candidate& candidate) {
  return sha256(dump_json({candidate.number, candidate.key, candidate.proposed})).substr(0, 16);
}

// Names sort by time and depend only on the content, so a merge drops duplicates.
std::string attempts_name(const Json& attempts) {
  const double time = std::clamp(number_member(attempts.front(), "time", 0), 0.0, 1e11);
  return fmt::format("{}{:014.0f}-{}.json", file_name::kAttemptFolder, time * 1e3,
                     sha256(dump_json(attempts)).substr(0, 8));
}

bool save_inside(const fs::path& path, const Candidate& candidate, const Json& attempts) {
  // Root may write anything, but a file that its owner made read-only is meant to stay as it is.
  const bool is_writable =
      ::access(path.c_str(), W_OK) == 0 &&
      (fs::status(path).permissions() & fs::perms::owner_write) != fs::perms::none;
  if (!is_writable || !Bundle::is_database(path)) return false;
  WriteLock::Pointer lock = WriteLock::try_take(path);
  if (!lock) return false;
  try {
    Bundle bundle = Bundle::resume(path, std::move(lock));
    if (candidate_identity(bundle.candidate(candidate.number)) != candidate_identity(candidate))
      throw Error("{}: another bundle has taken its place", path.native());
    bundle.transaction([&] {
      bundle.set_file(candidate.number, attempts_name(attempts),
                      bundle.put_file(dump_json(attempts)));
    });
  } catch (const Damaged&) {
    return false;
  }
  return true;
}

}  // namespace

fs::path attempts_beside(const fs::path& bundle) {
  // The folder of an unpacked export may be named with a slash at its end.
  return (bundle.has_filename() ? bundle : bundle.parent_path()).native() + ".attempts.jsonl";
}

void add_attempts_from_beside(Bundle& bundle, const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(attempts_beside(path), ignored)) return;
  const std::string text = read_file(attempts_beside(path), kMaxAttemptsBeside);
  for (const std::string_view line : split_lines(text)) {
    try {
      const Json entry = parse_json(line);
      const Json& attempts = member(entry, "attempts");
      const Json& number = member(entry, "candidate");
      if (!attempts.is_array() || attempts.empty() || !number.is_number_integer()) continue;
      const Candidate candidate = bundle.candidate(number);
      if (text_member(entry, "identity") == candidate_identity(candidate))
        bundle.add_file_in_memory(candidate.number, attempts_name(attempts), dump_json(attempts));
    } catch (const Error&) {
      continue;  // a half-written line, or another bundle's
    }
  }
}

void save_attempts(const fs::path& bundle, const Run& run, const Json& attempts) {
  Bundle::require_changeable(bundle);
  WriteLock::Pointer lock = WriteLock::try_take(bundle);
  if (!lock) throw Error("{}: another command is changing it", bundle.native());
  Bundle changed = Bundle::resume(bundle, std::move(lock));
  changed.transaction([&] {
    for (Run& each : changed.runs()) {
      if (each.uid != run.uid) continue;
      each.files[attempts_name(attempts)] = changed.put_file(dump_json(attempts));
      changed.put(each);
    }
  });
}

fs::path save_attempts(const fs::path& bundle, const Candidate& candidate, const Json& attempts) {
  return save_inside(bundle, candidate, attempts)
             ? bundle
             : save_attempts_beside(bundle, candidate, attempts);
}

fs::path save_attempts_beside(const fs::path& bundle, const Candidate& candidate,
                              const Json& attempts) {
  const Json entry = {{"candidate", candidate.number},
                      {"identity", candidate_identity(candidate)},
                      {"attempts", attempts}};
  fs::path beside = attempts_beside(bundle);
  const WriteLock::Pointer lock = WriteLock::take(beside);
  // The leading line feed ends any line that a killed writer left incomplete.
  write_fully(open_file(beside, O_WRONLY | O_CREAT | O_APPEND).get(),
              "\n" + dump_json(entry) + "\n");
  return beside;
}

}  // namespace tvtriage
