// Exports logs when there is no bundle: the zip has no candidates, and one run that holds the logs.
#include "base/host.h"
#include "base/scanning.h"
#include "base/text.h"
#include "bundle/zip_form.h"
#include "export/binaries.h"
#include "export/evidence.h"
#include "export/export.h"
#include "export/log_texts.h"
#include "report/bug_report.h"
#include "report/findings_report.h"
#include "triage/diagnosis/inputs.h"

namespace tvtriage {
namespace {

// The limit for all logs together. It is below the unpacked size that `read_zip` always accepts.
constexpr std::size_t kMostLogText = 200 * kMiB;

void withhold_tensors(std::vector<LogText>& logs, const std::string& input, ExportResult& result) {
  std::erase_if(logs, [&](const LogText& log) {
    if (!holds_tensors(log.text)) return false;
    result.left_out.push_back(log.name + ": weights or constants (--weights keeps them)");
    return true;
  });
  if (logs.empty()) throw Error("{}: it holds weights or constants; --weights exports them", input);
}

void clean_logs(std::vector<LogText>& logs, const ExportOptions& options, ExportResult& result) {
  Redactor redactor(options.patterns);
  redactor.collect_host(describe_host());
  for (const LogText& log : logs) {
    redactor.collect(log.name);
    redactor.collect(log.text);
  }
  for (LogText& log : logs) log = {redactor.clean(log.name), redactor.clean(log.text), log.is_cut};
  for (std::string& line : result.left_out) line = redactor.clean(line);
  result.replacements = redactor.replacements();
  result.ordinary_words = redactor.ordinary_words();
}

Bundle bundle_of(const std::vector<LogText>& logs) {
  Bundle bundle = Bundle::create_temporary("logs");
  Run run{.tvtriage_version = TVTRIAGE_VERSION};
  for (const LogText& log : logs) {
    std::string name = fmt::format("{}{}", file_name::kInputFolder, log.name);
    while (run.files.contains(name)) name += "_";
    run.files[name] = bundle.put_file(log.text);
  }
  bundle.put(run);
  return bundle;
}

// The part of each that is sure to be in the log as it is in the report.
std::vector<std::string> deciding_lines(const Triage& triage) {
  constexpr std::size_t kMostFindings = 50;
  std::vector<std::string> lines;
  for (const Finding& finding : triage.findings) {
    if (lines.size() == kMostFindings) break;
    if (finding.diagnosis.evidence.empty()) continue;
    std::string_view line = finding.diagnosis.evidence.front().text;
    skip(line, "...");
    lines.emplace_back(line.substr(0, 200));
  }
  return lines;
}

// Logs too large to hold are cut as they are read, so they are first triaged whole. A pipe cannot
// be.
std::vector<LogText> read_with_evidence(const std::string& input, const InputFiles& files,
                                        const Catalogue& catalogue, ExportResult& result) {
  std::vector<LogText> logs = read_logs(input, files, kMostLogText, result.left_out);
  if (files.files.front().pipe ||
      std::none_of(logs.begin(), logs.end(), std::mem_fn(&LogText::is_cut)))
    return logs;
  logs.clear();
  result.left_out.clear();
  const Triage whole = triage_inputs({input}, catalogue, std::nullopt, {[](auto, auto) {}});
  return read_logs(input, files, kMostLogText, result.left_out, deciding_lines(whole));
}

}  // namespace

ExportResult export_logs(const std::string& input, const InputFiles& files,
                         const ExportOptions& options, const Catalogue& catalogue,
                         const fs::path& zip) {
  ExportResult result;
  std::vector<LogText> logs = read_with_evidence(input, files, catalogue, result);
  if (!options.numbers.empty()) throw Error("{}: only a bundle has candidates to pick", input);
  if (!options.with_weights) withhold_tensors(logs, input, result);
  if (options.redacts) clean_logs(logs, options, result);
  result.triage = triage_exported_logs(bundle_of(logs), catalogue);
  const std::size_t always_left_out = result.left_out.size();
  const std::vector<std::string> wanted = deciding_lines(result.triage);
  std::size_t limit = 0;
  for (const LogText& log : logs) limit += log.text.size();
  for (bool is_first = true;; limit /= 2, is_first = false) {
    result.left_out.resize(always_left_out);
    share_room(logs, limit, wanted);
    const std::string room =
        is_first ? size_text(kMostLogText) + " of text" : size_text(options.max_size);
    for (const LogText& log : logs) {
      if (log.is_cut)
        result.left_out.push_back(fmt::format("the middle of {}: to fit {}", log.name, room));
    }
    if (!is_first) {
      std::string lost =
          lost_causes(result.triage, triage_exported_logs(bundle_of(logs), catalogue));
      if (!lost.empty()) result.left_out.push_back(std::move(lost));
    }
    result.members = write_zip(
        bundle_of(logs),
        {{"README.md", zip_readme(result.triage, nullptr, result.left_out, options.redacts)},
         {"summary.txt", triage_text(result.triage, "bug.zip", Style(), Length::kAll)}},
        zip);
    if (fs::file_size(zip) <= options.max_size) return result;
    if (limit < kKiB)
      throw Error("even the report alone is over --max-size {}", size_text(options.max_size));
  }
}

}  // namespace tvtriage
