#include "export/export.h"

#include "base/host.h"
#include "base/text.h"
#include "bundle/log_lines.h"
#include "bundle/seal.h"
#include "bundle/zip_form.h"
#include "export/binaries.h"
#include "export/contents.h"
#include "export/evidence.h"
#include "export/json_text_redactor.h"
#include "export/kit.h"
#include "report/bug_report.h"
#include "report/findings_report.h"
#include "report/run_report.h"
#include "triage/diagnosis/bundle_triage.h"
#include "triage/diagnosis/focus.h"

namespace tvtriage {
namespace {

bool is_generated_code(FileRole role) {
  return role == FileRole::kIr || role == FileRole::kConfig || role == FileRole::kCode ||
         role == FileRole::kDeviceSource || role == FileRole::kHostSource;
}

class Exporter {
 public:
  Exporter(const Bundle& bundle, const ExportOptions& options, const Catalogue& catalogue,
           Diagnoser&& diagnoser)
      : bundle_(bundle),
        options_(options),
        catalogue_(catalogue),
        redactor_(options.patterns),
        original_(triage_bundle(bundle, catalogue, diagnoser)),
        contents_(bundle, original_, options, diagnoser) {}

  ExportResult run(const fs::path& zip) {
    if (options_.redacts) collect();
    for (write(zip); fs::file_size(zip) > options_.max_size; write(zip)) shrink(fs::file_size(zip));
    if (options_.redacts) scan_binaries();
    result_.left_out = all_left_out();
    result_.replacements = redactor_.replacements();
    result_.ordinary_words = redactor_.ordinary_words();
    return std::move(result_);
  }

 private:
  // In a very small zip, the script would push out the evidence that it needs.
  void shrink(std::uint64_t size) {
    constexpr std::uint64_t kLeastSizeForKit = 100'000;
    if (has_kit_ && options_.max_size < kLeastSizeForKit) {
      is_kit_left_out_ = true;
    } else {
      contents_.shrink(size);
    }
  }

  std::vector<std::string> all_left_out() const {
    std::vector<std::string> lines = contents_.left_out();
    if (is_kit_left_out_) lines.push_back("reproduce.py: to fit " + size_text(options_.max_size));
    if (std::string lost = lost_causes(original_, result_.triage); !lost.empty())
      lines.push_back(std::move(lost));
    return lines;
  }

  void collect() {
    redactor_.collect_host(describe_host());
    for (const Run& run : contents_.records().runs) redactor_.collect_record(run);
    for (const Task& task : contents_.records().tasks) redactor_.collect_record(task);
    for (const Candidate& candidate : contents_.records().candidates)
      redactor_.collect_record(candidate);
    contents_.plain_records().for_each(
        [&](std::int64_t, Outcome, std::string_view json) { plain_redactor_.collect(json); });
    for (const ZipContents::Item& item : contents_.items()) {
      const std::string content = contents_.content_of(item);
      redactor_.collect(item.name);
      redactor_.collect(item.is_binary ? strings_in(content) : content);
      if (is_generated_code(item.role) && !item.is_binary) redactor_.collect_code(content);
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
    const FileRoles& roles = contents_.roles_of(original);
    for (const auto& [name, file] : original.files) {
      std::string bytes = bundle_.read(file);
      if (name.starts_with(file_name::kLogFolder)) bytes = without_foreign_lines(bytes);
      // The part of the name that says what the file is must stay.
      const std::size_t start = roles.is_fixed_name(name) ? name.size() : name.find('/') + 1;
      record.files[name.substr(0, start) + cleaned(name.substr(start))] =
          copy.put_file(contents_.is_binary(roles, name, file) ? bytes : cleaned(bytes));
    }
    return record;
  }

  void triage_copy(Bundle& copy) {
    Diagnoser diagnoser(copy, catalogue_, std::nullopt);
    result_.triage = triage_bundle(copy, catalogue_, diagnoser);
    if (!options_.numbers.empty())
      focus_on_candidate(result_.triage, copy.candidate(options_.numbers.front()), diagnoser);
    if (std::vector<Run> runs = copy.runs(); runs.size() == 1) {
      runs.front().witnesses = diagnoser.survey().witnesses().value_or(Witnesses());
      copy.put(runs.front());
    }
  }

  void add_reduced_scripts(std::vector<ZipPage>& pages) const {
    int scripts = 0;
    for (const Finding& finding : result_.triage.findings) {
      if (!finding.diagnosis.reduction) continue;
      const std::string suffix = ++scripts == 1 ? "" : fmt::format("_{}", scripts);
      pages.push_back({fmt::format("{}{}.py", fs::path(kReducedScript).stem().native(), suffix),
                       finding.diagnosis.reduction->script});
    }
  }

  void write(const fs::path& zip) {
    const std::optional<Sealer> sealer = Sealer::load();
    Bundle copy = Bundle::create_temporary(bundle_.label());
    result_.kept.clear();
    copy.transaction([&] {
      for (const Run& run : contents_.records().runs) copy.put(copied(run, copy));
      for (const Task& task : contents_.records().tasks) copy.put(copied(task, copy));
      for (const Candidate& original : contents_.records().candidates) {
        Candidate candidate = copied(original, copy);
        const bool is_own = sealer && contents_.is_own(candidate.number);
        candidate.seal = is_own ? sealer->seal(copy.task(candidate.task), candidate)
                         : candidate.files.empty() ? ""
                                                   : original.seal;
        if (!candidate.files.empty()) result_.kept.push_back(candidate.number);
        copy.put(candidate);
      }
      contents_.plain_records().for_each([&](auto number, Outcome outcome, std::string_view json) {
        copy.put_record(number, outcome, options_.redacts ? plain_redactor_.clean(json) : json);
      });
    });
    triage_copy(copy);
    std::vector<std::string> left_out = all_left_out();
    for (std::string& line : left_out) line = cleaned(line);
    const FileTexts kit =
        is_kit_left_out_ ? FileTexts() : reproduction_kit(copy, result_.kept, contents_.examples());
    has_kit_ = !kit.empty();
    std::vector<ZipPage> pages = {
        {"README.md", zip_readme(result_.triage, &copy, left_out, options_.redacts, has_kit_)},
        {"summary.txt", export_summary(copy, result_.triage, "bug.zip")}};
    if (!contents_.examples().empty())
      pages.push_back({"examples.json", dump_json(contents_.examples()) + "\n"});
    add_reduced_scripts(pages);
    for (const auto& [name, text] : kit) pages.push_back({name, text});
    result_.members = write_zip(copy, pages, zip);
  }

  void scan_binaries() {
    for (const ZipContents::Item& item : contents_.items()) {
      if (!item.is_binary) continue;
      std::vector<Redactor::Replacement> holds = redactor_.found_in(contents_.content_of(item));
      if (!holds.empty()) result_.exposures.push_back({cleaned(item.member), std::move(holds)});
    }
  }

  const Bundle& bundle_;
  const ExportOptions& options_;
  const Catalogue& catalogue_;
  Redactor redactor_;
  JsonTextRedactor plain_redactor_{redactor_};
  Triage original_;
  ZipContents contents_;
  ExportResult result_;
  bool has_kit_ = false;
  bool is_kit_left_out_ = false;
};

}  // namespace

ExportResult export_bundle(const Bundle& bundle, const ExportOptions& options,
                           const Catalogue& catalogue, const fs::path& zip) {
  Exporter exporter(bundle, options, catalogue, Diagnoser(bundle, catalogue, options.device));
  return exporter.run(zip);
}

}  // namespace tvtriage
