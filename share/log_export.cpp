// The export of a user who has only logs: a bundle with no candidates, whose run holds them.
#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/host.h"
#include "base/text.h"
#include "bundle/log_lines.h"
#include "bundle/zip_form.h"
#include "report/bug_report.h"
#include "report/findings_report.h"
#include "share/export.h"
#include "triage/inputs.h"
#include "triage/logs/decompression.h"
#include "triage/logs/encoding.h"

namespace tvtriage {
namespace {

// Of all logs together. Under what any zip may unpack to.
constexpr std::size_t kMostLogText = 200 * kMiB;

struct LogText {
  std::string name;
  std::string text;
  bool is_cut = false;

  void keep_ends(std::size_t size) {
    if (text.size() <= size) return;
    // Whole lines, so that no private value is cut in two, past recognition.
    const std::size_t from = text.rfind('\n', size / 2) + 1;
    const std::size_t to = std::min(text.find('\n', text.size() - size / 2), text.size());
    text.replace(from, std::max(from, to) - from, "[lines left out]");
    is_cut = true;
  }
};

LogText read_log(const fs::path& path, std::size_t limit) {
  const bool piped = path == "-";
  const Fd file = piped ? Fd() : open_file(path, O_RDONLY);
  LogText log;
  try {
    bool damaged = false;
    const Source source = as_utf8(decompressed(
        source_of_descriptor(piped ? STDIN_FILENO : file.get(), [](auto) {}), damaged));
    std::array<char, 64 * kKiB> chunk;
    while (const std::size_t count = source->read(chunk.data(), chunk.size())) {
      if (log.text.append(chunk.data(), count).size() > limit + limit / 2) log.keep_ends(limit);
    }
  } catch (const Error& error) {
    throw Error("{}: not a tvtriage bundle, nor a log ({})",
                piped ? "standard input" : path.native(), error.what());
  }
  log.keep_ends(limit);
  return log;
}

std::string plain_name(fs::path relative) {
  if (relative.extension() == ".gz" || relative.extension() == ".zst") relative.replace_extension();
  fs::path name;
  for (const fs::path& part : relative) name /= source_name(part.native());
  return name;
}

std::vector<LogText> read_logs(const std::string& input, ExportResult& result) {
  std::error_code ignored;
  if (input == "-" || !fs::is_directory(input, ignored)) {
    LogText log = read_log(input, kMostLogText);
    if (log.text.empty()) throw Error("{}: the file is empty", input);
    log.name = input == "-" ? "pasted.log" : plain_name(fs::path(input).filename());
    return {std::move(log)};
  }
  Tally skipped;
  const std::vector<fs::path> paths = logs_under(input, skipped);
  std::vector<LogText> logs;
  for (const fs::path& path : paths) {
    try {
      logs.push_back(read_log(path, kMostLogText / paths.size()));
      logs.back().name = plain_name(path.lexically_relative(input));
    } catch (const Error&) {
      result.left_out.push_back(path.lexically_relative(input).native() + ": it is no text");
    }
  }
  if (logs.empty()) throw Error("{}: no file there could be read as a log", input);
  return logs;
}

void clean_logs(std::vector<LogText>& logs, const ExportOptions& options, ExportResult& result) {
  Redactor redactor(options.patterns);
  redactor.study_host(describe_host());
  for (const LogText& log : logs) {
    redactor.study(log.name);
    redactor.study(log.text);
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

}  // namespace

ExportResult export_logs(const std::string& input, const ExportOptions& options,
                         const Catalogue& catalogue, const fs::path& zip) {
  ExportResult result;
  std::vector<LogText> logs = read_logs(input, result);
  if (!options.numbers.empty()) throw Error("{}: only a bundle has candidates to pick", input);
  if (options.redacts) clean_logs(logs, options, result);
  result.triage = triage_exported_logs(bundle_of(logs), catalogue);
  const std::size_t always_left_out = result.left_out.size();
  std::size_t limit = 0;
  for (const LogText& log : logs) limit = std::max(limit, log.text.size());
  for (;; limit /= 2) {
    result.left_out.resize(always_left_out);
    for (LogText& log : logs) {
      log.keep_ends(limit);
      if (log.is_cut)
        result.left_out.push_back(
            fmt::format("the middle of {}: to fit {}", log.name, size_text(options.max_size)));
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
