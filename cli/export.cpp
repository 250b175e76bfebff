#include "export/export.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/bundles.h"
#include "cli/commands.h"
#include "cli/output_name.h"
#include "cli/terminal.h"
#include "report/findings_report.h"
#include "triage/inputs/input_files.h"

namespace tvtriage::cli {
namespace {

constexpr std::size_t kMostShown = 10;

// Enough of a token to know it by.
std::string described(const Redactor::Replacement& each) {
  return fmt::format("{} '{}'", name_of(each.kind),
                     clip(each.value, each.kind == PrivateKind::kToken ? 8 : 80));
}

Json export_json(const ExportResult& result, const Json& path, std::uint64_t size) {
  Json report = new_report();
  report.update({{"path", path},
                 {"bytes", size},
                 {"candidates", counts_json(result.triage.counts)},
                 {"kept", result.kept},
                 {"left_out", result.left_out},
                 {"members", Json::array()},
                 {"redacted", Json::array()},
                 {"ordinary_words", result.ordinary_words},
                 {"binaries", Json::array()}});
  for (const auto& [name, bytes] : result.members)
    report["members"].push_back({{"name", name}, {"bytes", bytes}});
  for (const Redactor::Replacement& each : result.replacements)
    report["redacted"].push_back({{"kind", name_of(each.kind)}, {"stand_in", each.stand_in}});
  for (const auto& [member, holds] : result.exposures) {
    Json& entry = report["binaries"].emplace_back(Json{{"name", member}});
    for (const Redactor::Replacement& each : holds) entry["holds"].push_back(described(each));
  }
  return report;
}

std::string redaction_text(const ExportResult& result, bool in_full) {
  std::string text;
  std::map<std::string_view, int> counts;
  for (const Redactor::Replacement& each : result.replacements) {
    ++counts[name_of(each.kind)];
    if (in_full)
      text += row(text.empty() ? "Redacted" : "",
                  fmt::format("{} as {}", described(each), each.stand_in));
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [kind, count] : counts) parts.push_back(fmt::format("{} ({})", kind, count));
  if (!in_full)
    text = prose_row("Redacted", parts.empty() ? "nothing was found"
                                               : fmt::format("{}", fmt::join(parts, ", ")));
  for (const std::string& word : result.ordinary_words)
    text += prose_row("Note", note_on_ordinary_word(word));
  return text;
}

void warn_of_binaries(const ExportResult& result) {
  for (const auto& [member, holds] :
       std::span(result.exposures).first(std::min(result.exposures.size(), kMostShown))) {
    std::vector<std::string> parts;
    for (const Redactor::Replacement& each :
         std::span(holds).first(std::min(holds.size(), kMostShown)))
      parts.push_back(described(each));
    warn(fmt::format("warning: {} holds the {}", member, fmt::join(parts, ", the ")));
  }
  if (result.exposures.empty()) return;
  warn(fmt::format(
      "binaries cannot be cleaned ({} hold private text); --no-artifacts leaves them out",
      result.exposures.size()));
}

void print_export(const ExportRequest& request, const ExportResult& result, const fs::path& path,
                  std::uint64_t size) {
  std::string text =
      fmt::format("{} {} ({} kB): {}.\n", request.dry_run ? "Would write" : "Wrote",
                  printable_line(path.native()), (size + 999) / 1000, counts_text(result.triage));
  if (request.dry_run) {
    for (const auto& [name, bytes] : result.members)
      text += fmt::format("{:>13}  {}\n", with_commas(static_cast<std::int64_t>(bytes)),
                          printable_line(name));
  }
  if (!result.kept.empty()) {
    text += row("Kept", fmt::format("the files of candidate{} {}",
                                    result.kept.size() > 1 ? "s" : "", number_ranges(result.kept)));
  }
  for (const std::string& line : result.left_out) text += prose_row("Left out", line);
  text += request.no_redact ? row("Redacted", "nothing, as you asked")
                            : redaction_text(result, request.dry_run);
  print(text);
}

}  // namespace

int run(const ExportRequest& request, const Catalogue& catalogue) {
  const ExportOptions options{
      request.numbers,       request.all,     !request.no_redact,           request.patterns,
      !request.no_artifacts, request.weights, parse_size(request.max_size), request.device};
  if (request.output == "-") throw Error("-o needs a file's name; a zip is not written to a pipe");
  const fs::path wanted = wanted_output(request.output, "bug.zip", !request.dry_run);
  // The zip is written aside and renamed, so that its name never holds half of one.
  const TempDir aside(request.dry_run ? temporary_root() : fs::absolute(wanted).parent_path());
  const fs::path draft = aside.path() / "bug.zip";
  const InputFiles input = files_in_input(request.input);
  const ExportResult result =
      input.bundles().empty()
          ? export_logs(request.input, input, options, catalogue, draft)
          : export_bundle(open_bundle(request.input), options, catalogue, draft);
  const std::uint64_t size = fs::file_size(draft);
  const fs::path path = request.dry_run ? wanted : create_at_free_name(wanted);
  if (!request.dry_run) fs::rename(draft, path);

  if (path != wanted) warn(fmt::format("{} exists; wrote {}", wanted.native(), path.native()));
  if (request.wants_json()) {
    print_json(export_json(result, request.dry_run ? Json() : Json(path.native()), size));
  } else {
    print_export(request, result, path, size);
  }
  warn_of_binaries(result);
  return 0;
}

}  // namespace tvtriage::cli
