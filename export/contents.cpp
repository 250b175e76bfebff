#include "export/contents.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "bundle/log_lines.h"
#include "bundle/seal.h"
#include "export/binaries.h"
#include "export/evidence.h"
#include "report/layout.h"
#include "triage/inspection/given_device.h"

namespace tvtriage {
namespace {

std::uint64_t packed_size(FileRole role, std::uint64_t size) {
  return 300 + size / (role == FileRole::kBinary ? 1 : 5);
}

}  // namespace

ZipContents::ZipContents(const Bundle& bundle, const Triage& triage, const ExportOptions& options,
                         Diagnoser& diagnoser)
    : bundle_(bundle),
      options_(options),
      selection_(select_examples(bundle, triage, options.numbers, diagnoser)),
      plain_(split_candidates(triage, diagnoser)),
      room_for_plain_(options.max_size - options.max_size / 6) {
  plain_.fit_into(room_for_plain_);
  choose_records(triage.counts.total);
  withhold();
}

// A record stays whole if it keeps a file, or if the zip's triage rests on its figures.
PlainRecords ZipContents::split_candidates(const Triage& triage, Diagnoser& diagnoser) {
  const auto& entries = diagnoser.survey().entries();
  std::set<std::int64_t> whole = diagnoser.survey().witness_numbers();
  whole.insert(selection_.examples.begin(), selection_.examples.end());
  whole.insert(selection_.neighbours.begin(), selection_.neighbours.end());
  for (const TaskSummary& task : triage.tasks) whole.insert(task.best.candidate);
  whole.erase(0);
  for (const RunSurvey::Entry& entry : entries) {
    const bool needs_messages =
        (entry.outcome == Outcome::kFailed) != selection_.alike.contains(entry.number);
    if (options_.all || needs_messages) whole.insert(entry.number);
  }
  for (const std::int64_t number : whole) records_.candidates.push_back(bundle_.candidate(number));
  const std::int64_t count = std::ssize(entries) - std::ssize(whole);
  return {bundle_, selection_, std::move(whole), entries.empty() ? 0 : entries.back().number,
          count};
}

std::vector<std::string> ZipContents::left_out() const {
  std::vector<std::string> lines = left_out_;
  if (const std::string thinned = plain_.what_is_left_out(); !thinned.empty())
    lines.push_back(fmt::format("{}: to fit {}", thinned, size_text(options_.max_size)));
  return lines;
}

void ZipContents::drop_files(Candidate& candidate) const {
  const auto example = selection_.alike.find(candidate.number);
  const bool is_failure = candidate.outcome == Outcome::kFailed;
  const bool is_like = is_failure && example != selection_.alike.end();
  if (is_like) candidate.like = example->second;
  // A pass that a replay showed to be wrong keeps that evidence.
  const bool needs_messages = !is_like && (is_failure || example != selection_.alike.end());
  std::erase_if(candidate.files,
                [&](const auto& file) { return !needs_messages || !is_message_file(file.first); });
}

// Whether every log came from the captured command. A device's own log also has other apps' lines.
bool ZipContents::has_only_own_logs(const Run& run) const {
  std::map<std::string, bool> is_own;
  for_each_log_line(bundle_, run, [&](const LogLine& line) {
    is_own[line.source] |= !line.mark.empty() || line.source == "output";
  });
  return std::all_of(is_own.begin(), is_own.end(), [](const auto& each) { return each.second; });
}

void ZipContents::choose_runs() {
  for (Run& run : records_.runs = bundle_.runs()) {
    run.spool.path.clear();
    if (options_.device) remember_device(*options_.device, run.environment);
    if (records_.candidates.empty() && has_only_own_logs(run)) continue;
    const std::size_t dropped = std::erase_if(
        run.files, [](const auto& file) { return file.first.starts_with(file_name::kLogFolder); });
    if (dropped > 0)
      leave_out(
          fmt::format("the device log lines of run {} that belong to no kept candidate", run.id));
  }
}

void ZipContents::choose_records(std::int64_t candidates) {
  record_resources_for_export(bundle_, selection_, records_);
  const std::optional<Sealer> sealer = Sealer::load();
  std::set<std::int64_t> tasks_in_use;
  std::int64_t stripped = candidates - std::ssize(records_.candidates);
  for (Candidate& candidate : records_.candidates) {
    if (options_.all || selection_.keeps(candidate.number)) {
      tasks_in_use.insert(candidate.task);
      if (sealer && sealer->is_own(bundle_.task(candidate.task), candidate))
        own_.insert(candidate.number);
      continue;
    }
    drop_files(candidate);
    ++stripped;
  }
  if (stripped > 0)
    leave_out(
        fmt::format("the files of {} (--all keeps them)", counted(stripped, "other candidate")));
  // Read after the candidates, so that a capture under way cannot leave one without its task.
  for (const auto& [id, task] : bundle_.tasks()) {
    records_.tasks.push_back(task);
    roles_of_task_[id] = &roles_of(task);
    if (!tasks_in_use.contains(id) && !records_.candidates.empty())
      records_.tasks.back().files.clear();
  }
  choose_runs();
}

const FileRoles& ZipContents::roles_of(const Candidate& candidate) const {
  const auto found = roles_of_task_.find(candidate.task);
  return found != roles_of_task_.end() ? *found->second : default_tuner().roles;
}

bool ZipContents::is_binary(const FileRoles& roles, const std::string& name, const FileRef& file) {
  const FileRole role = roles.role_of(name);
  if (name.starts_with(file_name::kErrorFolder) || name.starts_with(file_name::kInputFolder))
    return false;
  const auto [known, is_new] = is_binary_.try_emplace({file.sha256, role});
  if (is_new) known->second = role == FileRole::kBinary || is_binary_file(role, bundle_.read(file));
  return known->second;
}

int ZipContents::priority_of(const Candidate& candidate, const Item& item) const {
  const bool is_example = selection_.is_example(candidate.number);
  if (item.name == file_name::kError) return is_example ? 7 : 6;
  if (is_message_file(item.name)) return 5;
  if (!is_example) return 1;
  return item.role == FileRole::kHostSource ? 2 : item.is_binary ? 3 : 4;
}

std::vector<ZipContents::Item> ZipContents::items() {
  std::vector<Item> all;
  const auto add = [&](std::string_view folder, std::int64_t id, auto& record, auto priority) {
    const FileRoles& roles = roles_of(record);
    for (const auto& [name, file] : record.files) {
      Item& item =
          all.emplace_back(Item{&record.files, name, fmt::format("{}/{}/{}", folder, id, name),
                                roles.role_of(name), is_binary(roles, name, file)});
      item.priority = priority(item);
    }
  };
  for (Run& run : records_.runs) add("runs", run.id, run, [](auto&) { return 5; });
  for (Task& task : records_.tasks) add("tasks", task.id, task, [](auto&) { return 4; });
  for (Candidate& each : records_.candidates)
    add("candidates", each.number, each, [&](const Item& item) { return priority_of(each, item); });
  return all;
}

std::string ZipContents::content_of(const Item& item) const {
  std::string bytes = bundle_.read(*item.owner, item.name);
  if (item.is_binary) return unwrapped(bytes);
  return item.name.starts_with(file_name::kLogFolder) ? without_foreign_lines(bytes) : bytes;
}

void ZipContents::remove(const std::vector<Item>& chosen, std::string_view why) {
  constexpr std::size_t kMostListed = 8;
  std::vector<std::string> members;
  for (const Item& item : chosen) {
    if (members.size() < kMostListed) members.push_back(item.member);
    item.owner->erase(item.name);
  }
  if (chosen.empty()) return;
  const std::size_t more = chosen.size() - members.size();
  leave_out(fmt::format("{}{}: {}", fmt::join(members, ", "),
                        more > 0 ? fmt::format(" and {} more", more) : "", why));
}

// They name the script's path, and cannot be cleaned.
void ZipContents::withhold_rebuilt_binaries() {
  std::set<const Files*> rebuilt;
  for (const Candidate& candidate : records_.candidates) {
    const Tuner* tuner = candidate.files.empty() ? nullptr : tuner_of(bundle_.task(candidate.task));
    if (tuner != nullptr && tuner->replays_from_source) rebuilt.insert(&candidate.files);
  }
  if (rebuilt.empty()) return;
  std::vector<Item> binaries = items();
  std::erase_if(binaries, [&](const Item& item) {
    return !rebuilt.contains(item.owner) || !item.name.starts_with(file_name::kArtifactFolder);
  });
  remove(binaries, "a replay builds these again (--no-redact keeps them)");
}

void ZipContents::withhold() {
  if (!options_.with_artifacts) {
    std::vector<Item> binaries = items();
    std::erase_if(binaries, [](const Item& item) { return !item.is_binary; });
    remove(binaries, "binaries (--no-artifacts)");
  }
  if (options_.redacts) withhold_rebuilt_binaries();
  if (options_.with_weights) return;
  std::vector<Item> with_tensors = items();
  std::set<std::string> holders;
  std::set<const Files*> owners_with_constants;
  for (const Item& item : with_tensors) {
    // A reduced script, which is saved among the attempts, has the workload's text.
    const bool is_only_text =
        is_message_file(item.name) && !item.name.starts_with(file_name::kAttemptFolder);
    if (is_only_text || !holds_tensors(content_of(item))) continue;
    holders.insert(item.member);
    if (item.role == FileRole::kIr || item.role == FileRole::kData)
      owners_with_constants.insert(item.owner);
  }
  std::erase_if(with_tensors, [&](const Item& item) {
    // Generated code embeds the IR's constants in forms that cannot be detected, so drop it too.
    const bool is_built = item.name.starts_with(file_name::kArtifactFolder) ||
                          item.role == FileRole::kDeviceSource ||
                          item.role == FileRole::kHostSource;
    return !holders.contains(item.member) &&
           !(is_built && owners_with_constants.contains(item.owner));
  });
  remove(with_tensors, "weights or constants (--weights keeps them)");
}

// Drops the files of candidates that only --all kept, a whole candidate at a time, so that each can
// refer to its finding's example instead.
bool ZipContents::strip_others(std::uint64_t excess) {
  std::vector<std::int64_t> numbers;
  std::uint64_t saved = 0;
  for (auto each = records_.candidates.rbegin();
       options_.all && saved < excess && each != records_.candidates.rend(); ++each) {
    if (selection_.keeps(each->number)) continue;
    const Files before = each->files;
    drop_files(*each);
    if (each->files.size() != before.size()) numbers.push_back(each->number);
    for (const auto& [name, file] : before)
      saved +=
          each->files.contains(name) ? 0 : packed_size(roles_of(*each).role_of(name), file.size);
  }
  if (numbers.empty()) return false;
  std::reverse(numbers.begin(), numbers.end());
  leave_out(fmt::format("the files of candidates {}: to fit {}", number_ranges(numbers),
                        size_text(options_.max_size)));
  return true;
}

// Drops the largest files of the lowest priority first.
void ZipContents::shrink(std::uint64_t size) {
  if (strip_others(size - options_.max_size)) return;
  // The examples' files are worth more than the details of all the others.
  if (const std::uint64_t before = plain_.packed_size(); before > options_.max_size / 4) {
    plain_.fit_into(room_for_plain_ = std::min(room_for_plain_, before) * 2 / 3);
    if (plain_.packed_size() < before) return;
  }
  std::vector<Item> all = items();
  if (all.empty()) {
    throw Error("the records alone take {}, which is over --max-size {}", size_text(size),
                size_text(options_.max_size));
  }
  std::stable_sort(all.begin(), all.end(), [](const Item& a, const Item& b) {
    return std::pair(a.priority, b.size()) < std::pair(b.priority, a.size());
  });
  std::vector<Item> chosen;
  std::uint64_t saved = 0;
  for (const Item& item : all) {
    if (saved >= size - options_.max_size || item.priority != all.front().priority) break;
    saved += packed_size(item.role, item.size());
    chosen.push_back(item);
  }
  remove(chosen, "to fit " + size_text(options_.max_size));
}

}  // namespace tvtriage
