#include "replay/verify/verify.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include "base/text.h"
#include "bundle/seal.h"
#include "cli/bundles.h"
#include "cli/progress_bar.h"
#include "cli/replay_setup.h"
#include "cli/terminal.h"
#include "report/verify_report.h"

namespace tvtriage::cli {
namespace {

// A bundle, or a database with a bundle of its tasks.
struct VerifyInput {
  Bundle bundle;
  std::unique_ptr<Database> database;
  const DatabaseFormat* format = nullptr;  // null if none can hold all its tasks
};

VerifyInput open_input(const std::string& path) {
  for (const auto& [id, format] : tuner_code<DatabaseFormat>()) {
    Bundle tasks = Bundle::create_temporary(path);
    if (std::unique_ptr<Database> database = format->open(path, tasks))
      return {std::move(tasks), std::move(database), format};
  }
  if (std::error_code ignored; fs::is_directory(path, ignored) &&
                               (fs::is_empty(path, ignored) || bundles_in(path).front() == path))
    throw Error("{}: it is neither a bundle nor a work folder with a tuner's database", path);
  VerifyInput input{open_bundle(path)};
  const std::map<std::int64_t, Task> tasks = input.bundle.tasks();
  for (const auto& entry : tuner_code<DatabaseFormat>()) {
    const DatabaseFormat* format = entry.second;
    if (std::all_of(tasks.begin(), tasks.end(),
                    [&](auto& each) { return format->can_hold(each.second); }))
      input.format = format;
  }
  return input;
}

void make_folder(const fs::path& folder) {
  if (std::error_code failed; !fs::create_directories(folder, failed) && failed)
    throw Error("{}: {}", folder.native(), failed.message());
}

void require_room(const fs::path& folder, const DatabaseFormat* format) {
  if (format == nullptr)
    throw Error(
        "-o: tvtriage cannot write this tuner's records; verify names the wrong ones without it");
  for (const std::string& name : format->file_names()) {
    if (std::error_code ignored; fs::exists(folder / name, ignored))
      throw Error("-o: {} is there already; name a new folder", (folder / name).native());
  }
  make_folder(folder);
}

void write_database(const VerifyInput& input, const std::set<std::int64_t>& wrong,
                    const fs::path& folder) {
  const FileTexts files = input.database ? input.database->without(wrong)
                                         : input.format->made_from(input.bundle, wrong);
  const TempDir aside(folder);
  write_files(files, aside.path());
  for (const auto& [name, text] : files) fs::rename(aside.path() / name, folder / name);
}

// Only the few at the top of each ranking are likely to run, but any of them may.
bool is_own(const VerifyInput& input) {
  if (input.database) return input.database->is_owned_by_user();
  const std::optional<Sealer> sealer = Sealer::load();
  const std::map<std::int64_t, Task> tasks = input.bundle.tasks();
  bool is_sealed = true;
  input.bundle.for_each_candidate([&](const Candidate& each) {
    if (each.outcome == Outcome::kPassed && has_code(each))
      is_sealed = is_sealed && sealer && tasks.contains(each.task) &&
                  sealer->is_own(tasks.at(each.task), each);
  });
  return is_sealed;
}

std::vector<TaskVerdict> check_winners(const VerifyRequest& request, const VerifyInput& input,
                                       const Catalogue& catalogue, bool is_after_capture) {
  VerifyOptions options{options_of(request), request.top, input.database.get(), is_after_capture};
  options.replay.check = {request.seed, request.tolerance, request.dump};
  ask_for_trust(request, is_after_capture || is_own(input), options.replay);
  const std::vector<Ranking> rankings = input.database ? input.database->rankings()
                                        : is_after_capture
                                            ? rankings_to_check_afterwards(input.bundle)
                                            : rankings_of(input.bundle);
  RecordedRun recorded(input.bundle, catalogue, request.device);
  AttemptKeeper keeper(
      request, is_after_capture ? AttemptKeeper::Place::kInside : AttemptKeeper::Place::kBeside);
  ProgressBar bar;
  std::uint64_t done = 0;
  const auto count = [&] { bar.count(done++, rankings.size(), "Tasks checked:"); };
  count();
  const auto keep = [&](const Candidate& candidate, const Replayed& result) {
    if (!input.database) keeper.keep(candidate, result);
  };
  return verify(rankings, options, recorded, catalogue, {keep, count});
}

int status_of(const std::vector<TaskVerdict>& verdicts) {
  using enum TaskVerdict::Winner;
  TaskVerdict::Winner worst = verdicts.empty() ? kUnchecked : kRight;
  for (const TaskVerdict& each : verdicts) worst = std::max(worst, each.winner);
  return worst == kRight ? 0 : worst == kWrong ? kFailed : kNotTried;
}

std::vector<std::string> notes_on(const VerifyInput& input) {
  constexpr std::size_t kMostNamed = 20;
  std::vector<std::string> notes =
      input.database ? input.database->bad_lines() : std::vector<std::string>();
  for (std::string& each : notes) each = fmt::format("Skipped {}.", each);
  if (const std::size_t count = notes.size(); count > kMostNamed) {
    notes.resize(kMostNamed);
    notes.push_back(fmt::format("Skipped {} more lines.", count - kMostNamed));
  }
  return notes;
}

// What the user may rely on in a database that has just been written.
std::string database_text(const std::string& folder, const VerifyInput& input,
                          const std::vector<TaskVerdict>& verdicts, std::int64_t wrong) {
  std::string text = fmt::format("Wrote {}, without {}", folder, counted(wrong, "wrong record"));
  if (input.database && !input.database->bad_lines().empty())
    text += " and the lines skipped above";
  text += ".";
  const std::vector<Ranking> rankings =
      input.database ? std::vector<Ranking>() : rankings_of(input.bundle);
  if (std::any_of(rankings.begin(), rankings.end(),
                  [](const Ranking& each) { return each.earlier_seconds > 0; }))
    text += " It has only this run's records; to keep the earlier ones, verify the work folder.";
  std::vector<std::string> doubtful;
  std::vector<std::string> emptied;
  for (const TaskVerdict& each : verdicts) {
    if (!each.unchecked.empty()) doubtful.push_back(each.name);
    if (each.unchecked.empty() && !each.best) emptied.push_back(each.name);
  }
  const auto listed = [](const std::vector<std::string>& names) {
    return clip(fmt::format("{}", fmt::join(names, ", ")), 200);
  };
  if (!doubtful.empty())
    text += fmt::format(" Do not rely on it for {}: it has records that could not be checked.",
                        listed(doubtful));
  if (!emptied.empty())
    text += fmt::format(" It has no record for {}, which must be tuned again.", listed(emptied));
  return doubtful.empty() && emptied.empty() ? text + " Compile with that database." : text;
}

}  // namespace

std::optional<std::vector<TaskVerdict>> verify_captured(const fs::path& bundle,
                                                        const Catalogue& catalogue) {
  VerifyRequest request;
  request.bundle = bundle;
  const VerifyInput input{Bundle::open(bundle)};
  if (!input.bundle.tasks().empty() && rankings_to_check_afterwards(input.bundle).empty())
    return std::nullopt;
  return check_winners(request, input, catalogue, true);
}

int run(const VerifyRequest& request, const Catalogue& catalogue) {
  const VerifyInput input = open_input(request.bundle);
  if (!request.output.empty()) require_room(request.output, input.format);
  if (!request.dump.empty()) make_folder(request.dump);
  const std::vector<std::string> notes = notes_on(input);
  for (const std::string& note : notes) warn(note);
  const std::vector<TaskVerdict> verdicts = check_winners(request, input, catalogue, false);
  std::set<std::int64_t> wrong;
  for (const TaskVerdict& each : verdicts) wrong.insert(each.wrong.begin(), each.wrong.end());
  // A copy of which nothing was checked would pass for a checked one.
  const bool writes = !request.output.empty() &&
                      std::any_of(verdicts.begin(), verdicts.end(),
                                  [](const TaskVerdict& each) { return each.checked > 0; });
  if (writes) write_database(input, wrong, request.output);

  if (request.wants_json()) {
    Json report = verify_json(verdicts, catalogue);
    report["notes"] = notes;
    report["database"] = writes ? Json(request.output) : Json();
    print_json(report);
    return status_of(verdicts);
  }
  const Style style = style_of(STDOUT_FILENO);
  print(verify_table(verdicts, style) + verify_findings_text(verdicts, catalogue, style));
  if (writes) {
    print("\n" + paragraph(database_text(request.output, input, verdicts, std::ssize(wrong))));
  } else if (!request.output.empty()) {
    print("\nNo database was written, since nothing was checked.\n");
  } else if (!wrong.empty() && input.format != nullptr) {
    print(fmt::format("\nFor a database without them: tvtriage verify {} -o checked\n",
                      printable_line(shell_quote(request.bundle))));
  }
  return status_of(verdicts);
}

}  // namespace tvtriage::cli
