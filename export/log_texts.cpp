#include "export/log_texts.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "bundle/log_lines.h"
#include "triage/diagnosis/inputs.h"
#include "triage/logs/decompression.h"
#include "triage/logs/encoding.h"

namespace tvtriage {
namespace {

// Redaction cannot find private values in compressed data, so all of the text is checked, and more
// strictly than `as_utf8` checks its start. Zeros do not count: a crash can leave many in a log.
bool looks_binary(std::string_view text) {
  const auto is_odd = [](char byte) {
    return (byte > 0 && byte < '\a') || (byte > 15 && byte < 27);
  };
  const auto odd = std::count_if(text.begin(), text.end(), is_odd);
  return odd > 16 && odd * 200 > std::ssize(text) - std::count(text.begin(), text.end(), '\0');
}

LogText read_log(const fs::path& path, std::size_t limit) {
  const bool piped = path == "-";
  const Fd file = piped ? Fd() : open_file(path, O_RDONLY);
  bool damaged = false;
  Source source =
      decompressed(source_of_descriptor(piped ? STDIN_FILENO : file.get(), [](auto) {}), damaged);
  if (is_bundle(*source)) throw Error("a bundle is read only if you name it, uncompressed");
  source = as_utf8(std::move(source));
  LogText log;
  std::array<char, 64 * kKiB> chunk;
  while (const std::size_t count = source->read(chunk.data(), chunk.size())) {
    if (log.text.append(chunk.data(), count).size() > limit + limit / 2) log.keep_ends(limit);
  }
  if (looks_binary(log.text)) throw Error("not a tvtriage bundle, nor a log (it is binary)");
  log.keep_ends(limit);
  return log;
}

std::string plain_name(fs::path relative) {
  const fs::path extension = relative.extension();
  if (extension == ".gz" || extension == ".bz2" || extension == ".xz" || extension == ".zst") {
    relative.replace_extension();
  }
  fs::path name;
  for (const fs::path& part : relative) name /= source_name(part.native());
  return name;
}

LogText read_named_log(const std::string& input, std::size_t limit) {
  if (input != "-" && ::access(input.c_str(), R_OK) != 0)
    throw Error("{}: {}", input, errno_text());
  try {
    LogText log = read_log(input, limit);
    if (log.text.empty()) throw Error("the file is empty");
    log.name = input == "-" ? "pasted.log" : plain_name(fs::path(input).filename());
    return log;
  } catch (const Error& error) {
    throw Error("{}: {}", input == "-" ? "standard input" : input, error.what());
  }
}

}  // namespace

void LogText::keep_ends(std::size_t size) {
  if (text.size() <= size) return;
  // Cut between lines, since redaction would not recognise half of a private value.
  const std::size_t from = text.rfind('\n', size / 2) + 1;
  const std::size_t to = std::min(text.find('\n', text.size() - size / 2), text.size());
  text.replace(from, std::max(from, to) - from, "[lines left out]");
  is_cut = true;
}

std::vector<LogText> read_logs(const std::string& input, std::size_t limit,
                               std::vector<std::string>& skipped) {
  std::error_code ignored;
  if (input == "-" || !fs::is_directory(input, ignored)) return {read_named_log(input, limit)};
  TriageBuilder unused;
  const std::vector<fs::path> paths = logs_under(input, unused);
  std::vector<LogText> logs;
  for (const fs::path& path : paths) {
    try {
      logs.push_back(read_log(path, limit / paths.size()));
      logs.back().name = plain_name(path.lexically_relative(input));
    } catch (const Error& error) {
      skipped.push_back(
          fmt::format("{}: {}", path.lexically_relative(input).native(), error.what()));
    }
  }
  if (logs.empty())
    throw Error("{}: no file there could be read as a log. {}", input, skipped.back());
  return logs;
}

}  // namespace tvtriage
