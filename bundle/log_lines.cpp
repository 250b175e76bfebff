#include "bundle/log_lines.h"

#include <algorithm>

#include "base/error.h"
#include "base/fast_json.h"
#include "base/scanning.h"
#include "base/text.h"

namespace tvtriage {
namespace {

std::optional<LogLine> parse_log_line(std::string_view text) {
  static thread_local simdjson::dom::parser parser;
  const fast_json::Value json = parser.parse(text.data(), text.size());
  if (!json.is_object()) return std::nullopt;  // a half-written line
  const auto text_at = [&](const char* key) { return std::string(fast_json::text_of(json[key])); };
  const fast_json::Value seen = json["seen"];
  return LogLine{source_name(text_at("source")),
                 seen.is_number() ? std::optional(fast_json::as(seen, 0.0)) : std::nullopt,
                 text_at("text"),
                 fast_json::as(json["may_be_late"], false),
                 text_at("mark"),
                 static_cast<int>(std::clamp(fast_json::as(json["port"], 0.0), 0.0, 65535.0)),
                 text_at("file"),
                 text_at("sha256")};
}

}  // namespace

std::string without_foreign_lines(std::string_view log) {
  std::string own;
  for (const std::string_view line : split_lines(log)) {
    if (!line.starts_with(kForeignLine)) own.append(line) += '\n';
  }
  return own;
}

std::string stored_form(const LogLine& line) {
  Json json = {{"source", line.source}};
  if (line.seen) json["seen"] = std::round(*line.seen * 1e3) / 1e3;
  if (line.may_be_late) json["may_be_late"] = true;
  json["text"] = clip(line.text, kMaxLogLine);
  return dump_json(json) + "\n";
}

std::string_view attached_source(std::string_view file) {
  return skip(file, file_name::kLogFolder) && contains(file, "/") ? file.substr(0, file.find('/'))
                                                                  : "";
}

bool has_logs(const Run& run) { return !names_under(run.files, file_name::kLogFolder).empty(); }

void for_each_log_line(const Bundle& bundle, const Run& run, const std::string& piece,
                       const std::function<void(const LogLine&)>& visit) {
  const std::string bytes = bundle.read(run.files, piece);
  const std::string_view attached = attached_source(piece);
  for (const std::string_view text : split_lines(bytes)) {
    std::optional<LogLine> line = text.empty() ? std::nullopt : parse_log_line(text);
    if (line && !attached.empty()) line->source = source_name(attached);
    if (line) visit(*line);
  }
}

void for_each_log_line(const Bundle& bundle, const Run& run,
                       const std::function<void(const LogLine&)>& visit) {
  for (const std::string& piece : names_under(run.files, file_name::kLogFolder))
    for_each_log_line(bundle, run, piece, visit);
}

std::string source_name(std::string_view wanted) {
  constexpr std::size_t kLongest = 80;
  std::string name(wanted.substr(0, kLongest));
  const auto is_odd = [](char c) { return !is_word_character(c) && c != '-' && c != '.'; };
  std::replace_if(name.begin(), name.end(), is_odd, '_');
  return name.find_first_not_of('.') == kNone ? "log" : name;
}

std::string log_file_name(std::string_view source) {
  return fmt::format("{}{}.txt", file_name::kLogFolder, source);
}

}  // namespace tvtriage
