#include "share/export.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/host.h"
#include "base/text.h"
#include "bundle/log_lines.h"
#include "bundle/salvage.h"
#include "bundle/seal.h"
#include "bundle/zip_form.h"
#include "report/bug_report.h"
#include "report/findings_report.h"
#include "report/run_report.h"
#include "share/binaries.h"
#include "share/evidence.h"
#include "triage/bundle_triage.h"
#include "triage/inspection/given_device.h"

namespace tvtriage {
namespace {

bool is_generated_code(std::string_view name) {
  return name == file_name::kIrScript || name == "workload.py" || name.starts_with("trace.") ||
         name.starts_with(file_name::kSourceFolder);
}

// The length of the part of a file's name that says what it is, which no stand-in may change.
std::size_t fixed_part_of(std::string_view name) {
  if (starts_with_any(
          name, {"source/device.", "source/host.", "error.", "earlier-error.", "build-output.",
                 "run-output.", "rejection.", "ir.", "trace.", "config.", "config-space.",
                 "pass-context.", "workload.", "task.", "builder.", "runner.", "extractor."}) &&
      std::count(name.begin(), name.end(), '.') == 1)
    return name.size();
  return name.find('/') + 1;
}

// One file of the zip, while it is still in the input.
struct Item {
  Files* owner;
  std::string name;
  std::string member;
  int worth = 0;  // the least goes first if the zip is too large

  std::uint64_t size() const { return owner->at(name).size; }
};

class Exporter {
 public:
  Exporter(const Bundle& bundle, const ExportOptions& options, const Catalogue& catalogue)
      : bundle_(bundle), options_(options), catalogue_(catalogue), redactor_(options.patterns) {}

  ExportResult run(const fs::path& zip) {
    original_ = triage_bundle(bundle_, catalogue_, options_.device);
    selection_ = select_examples(bundle_, original_, options_.numbers);
    choose_records();
    withhold();
    if (options_.redacts) study();
    for (write(zip); fs::file_size(zip) > options_.max_size; write(zip)) shrink(fs::file_size(zip));
    if (options_.redacts) scan_binaries();
    result_.left_out = all_left_out();
    result_.replacements = redactor_.replacements();
    result_.ordinary_words = redactor_.ordinary_words();
    return std::move(result_);
  }

 private:
  void drop_files(Candidate& candidate) const {
    const auto example = selection_.alike.find(candidate.number);
    const bool is_failure = candidate.outcome == Outcome::kFailed;
    const bool is_like = is_failure && example != selection_.alike.end();
    if (is_like) candidate.like = example->second;
    // A pass that a replay showed to be wrong keeps that evidence.
    const bool needs_messages = !is_like && (is_failure || example != selection_.alike.end());
    std::erase_if(candidate.files, [&](const auto& file) {
      return !needs_messages || !is_message_file(file.first);
    });
  }

  // A device's whole log holds other apps' lines too, unless the captured command wrote it all.
  bool has_only_own_logs(const Run& run) const {
    std::map<std::string, bool> is_own;
    for_each_log_line(bundle_, run, [&](const LogLine& line) {
      is_own[line.source] |= !line.mark.empty() || line.source == "output";
    });
    return std::all_of(is_own.begin(), is_own.end(), [](const auto& each) { return each.second; });
  }

  void choose_runs() {
    for (Run& run : records_.runs = bundle_.runs()) {
      run.spool.path.clear();
      if (options_.device) remember_device(*options_.device, run.environment);
      if (records_.candidates.empty() && has_only_own_logs(run)) continue;
      const std::size_t dropped = std::erase_if(run.files, [](const auto& file) {
        return file.first.starts_with(file_name::kLogFolder);
      });
      if (dropped > 0)
        leave_out(
            fmt::format("the device log lines of run {} that belong to no kept candidate", run.id));
    }
  }

  void choose_records() {
    bundle_.for_each_candidate([&](const Candidate& each) { records_.candidates.push_back(each); });
    measure_for_export(bundle_, selection_, records_);
    const std::optional<Sealer> sealer = Sealer::load();
    std::set<std::int64_t> tasks_in_use;
    std::int64_t stripped = 0;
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
      if (!tasks_in_use.contains(id) && !records_.candidates.empty())
        records_.tasks.back().files.clear();
    }
    choose_runs();
  }

  int worth_of(const Candidate& candidate, std::string_view name) const {
    if (name == file_name::kError) return selection_.is_example(candidate.number) ? 7 : 6;
    if (!selection_.is_example(candidate.number)) return is_message_file(name) ? 5 : 1;
    if (name.starts_with("source/host.")) return 2;
    return is_binary_file(name) ? 3 : is_message_file(name) ? 5 : 4;
  }

  std::vector<Item> items() {
    std::vector<Item> all;
    const auto add = [&](std::string_view folder, std::int64_t id, Files& files, auto worth) {
      for (const auto& [name, file] : files)
        all.push_back({&files, name, fmt::format("{}/{}/{}", folder, id, name), worth(name)});
    };
    for (Run& run : records_.runs) add("runs", run.id, run.files, [](auto&) { return 5; });
    for (Task& task : records_.tasks) add("tasks", task.id, task.files, [](auto&) { return 4; });
    for (Candidate& each : records_.candidates)
      add("candidates", each.number, each.files,
          [&](const std::string& name) { return worth_of(each, name); });
    return all;
  }

  std::string content_of(const Item& item) const {
    std::string bytes = bundle_.read(*item.owner, item.name);
    if (is_binary_file(item.name)) return unwrapped(bytes);
    return item.name.starts_with(file_name::kLogFolder) ? without_foreign_lines(bytes) : bytes;
  }

  void leave_out(std::string what) { result_.left_out.push_back(std::move(what)); }

  std::vector<std::string> all_left_out() const {
    std::vector<std::string> lines = result_.left_out;
    if (std::string lost = lost_causes(original_, result_.triage); !lost.empty())
      lines.push_back(std::move(lost));
    return lines;
  }

  void remove(const std::vector<Item>& chosen, std::string_view why) {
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

  void withhold() {
    std::vector<Item> binaries = items();
    std::erase_if(binaries, [&](const Item& item) {
      return options_.with_artifacts || !is_binary_file(item.name);
    });
    remove(binaries, "binaries (--no-artifacts)");
    if (options_.with_weights) return;
    std::vector<Item> with_tensors;
    for (const Item& item : items()) {
      // A code generator spells out the IR's constants in forms that cannot be told from code.
      const bool is_built = item.name.starts_with(file_name::kArtifactFolder) ||
                            item.name.starts_with(file_name::kSourceFolder);
      if (!is_message_file(item.name) &&
          (holds_tensors(content_of(item)) ||
           (is_built && holds_tensors(bundle_.read(*item.owner, file_name::kIrJson)))))
        with_tensors.push_back(item);
    }
    remove(with_tensors, "weights or constants (--weights keeps them)");
  }

  void study() {
    redactor_.study_host(describe_host());
    for (const Run& run : records_.runs) redactor_.study_record(run);
    for (const Task& task : records_.tasks) redactor_.study_record(task);
    for (const Candidate& candidate : records_.candidates) redactor_.study_record(candidate);
    for (const Item& item : items()) {
      const std::string content = content_of(item);
      redactor_.study(item.name);
      redactor_.study(is_binary_file(item.name) ? strings_in(content) : content);
      if (is_generated_code(item.name)) redactor_.study_code(content);
    }
  }

  std::string cleaned(const std::string& text) {
    return options_.redacts ? redactor_.clean(text) : text;
  }

  template <typename Record>
  Record copied(const Record& original, Bundle& copy) {
    Record record =
        options_.redacts ? redactor_.clean_record(original).template get<Record>() : original;
    record.files.clear();
    for (const auto& [name, file] : original.files) {
      std::string bytes = bundle_.read(file);
      if (name.starts_with(file_name::kLogFolder)) bytes = without_foreign_lines(bytes);
      const std::size_t start = fixed_part_of(name);
      record.files[name.substr(0, start) + cleaned(name.substr(start))] =
          copy.put_file(is_binary_file(name) ? bytes : cleaned(bytes));
    }
    return record;
  }

  void write(const fs::path& zip) {
    const std::optional<Sealer> sealer = Sealer::load();
    Bundle copy = Bundle::create_temporary(bundle_.label());
    result_.kept.clear();
    copy.transaction([&] {
      for (const Run& run : records_.runs) copy.put(copied(run, copy));
      for (const Task& task : records_.tasks) copy.put(copied(task, copy));
      for (const Candidate& original : records_.candidates) {
        Candidate candidate = copied(original, copy);
        const bool is_own = sealer && own_.contains(candidate.number);
        candidate.seal = is_own ? sealer->seal(copy.task(candidate.task), candidate)
                         : candidate.files.empty() ? ""
                                                   : original.seal;
        if (!candidate.files.empty()) result_.kept.push_back(candidate.number);
        copy.put(candidate);
      }
    });
    result_.triage = triage_bundle(copy, catalogue_, std::nullopt);
    std::vector<std::string> left_out = all_left_out();
    for (std::string& line : left_out) line = cleaned(line);
    std::vector<ZipPage> pages = {
        {"README.md", zip_readme(result_.triage, &copy, left_out, options_.redacts)},
        {"summary.txt", export_summary(copy, result_.triage, "bug.zip")}};
    if (!selection_.examples.empty()) {
      pages.push_back({"examples.json", dump_json(selection_.examples) + "\n"});
      for (const EmbeddedFile& file : kit_files())
        pages.push_back({std::string(file.name), std::string(file.text)});
    }
    result_.members = write_zip(copy, pages, zip);
  }

  static std::uint64_t packed_size(std::string_view name, std::uint64_t size) {
    return 300 + size / (is_binary_file(name) ? 1 : 5);
  }

  // Those that only --all keeps go whole, so that each can point to its example.
  bool strip_others(std::uint64_t excess) {
    std::vector<std::int64_t> numbers;
    std::uint64_t saved = 0;
    for (auto each = records_.candidates.rbegin();
         options_.all && saved < excess && each != records_.candidates.rend(); ++each) {
      if (selection_.keeps(each->number)) continue;
      const Files before = each->files;
      drop_files(*each);
      if (each->files.size() != before.size()) numbers.push_back(each->number);
      for (const auto& [name, file] : before)
        saved += each->files.contains(name) ? 0 : packed_size(name, file.size);
    }
    if (numbers.empty()) return false;
    std::reverse(numbers.begin(), numbers.end());
    leave_out(fmt::format("the files of candidates {}: to fit {}", number_ranges(numbers),
                          size_text(options_.max_size)));
    return true;
  }

  // The largest of the files that are worth least, until about enough have gone.
  void shrink(std::uint64_t size) {
    if (strip_others(size - options_.max_size)) return;
    std::vector<Item> all = items();
    if (all.empty()) {
      throw Error("the records alone take {}, which is over --max-size {}", size_text(size),
                  size_text(options_.max_size));
    }
    std::stable_sort(all.begin(), all.end(), [](const Item& a, const Item& b) {
      return std::pair(a.worth, b.size()) < std::pair(b.worth, a.size());
    });
    std::vector<Item> chosen;
    std::uint64_t saved = 0;
    for (const Item& item : all) {
      if (saved >= size - options_.max_size || item.worth != all.front().worth) break;
      saved += packed_size(item.name, item.size());
      chosen.push_back(item);
    }
    remove(chosen, "to fit " + size_text(options_.max_size));
  }

  void scan_binaries() {
    for (const Item& item : items()) {
      if (!is_binary_file(item.name)) continue;
      std::vector<Redactor::Replacement> holds = redactor_.found_in(content_of(item));
      if (!holds.empty()) result_.exposures.push_back({cleaned(item.member), std::move(holds)});
    }
  }

  const Bundle& bundle_;
  const ExportOptions& options_;
  const Catalogue& catalogue_;
  Redactor redactor_;
  Triage original_;
  Selection selection_;
  Records records_;
  std::set<std::int64_t> own_;  // sealed by this user, and so to be sealed again once cleaned
  ExportResult result_;
};

}  // namespace

ExportResult export_bundle(const Bundle& bundle, const ExportOptions& options,
                           const Catalogue& catalogue, const fs::path& zip) {
  return Exporter(bundle, options, catalogue).run(zip);
}

}  // namespace tvtriage
