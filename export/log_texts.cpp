#include "export/log_texts.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "bundle/log_lines.h"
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

LogText read_log(Source bytes, std::size_t limit) {
  bool damaged = false;
  const Source source = as_utf8(decompressed(std::move(bytes), damaged));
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

LogText read_named_log(const InputFile& file, std::size_t limit) {
  Source bytes = file.open();
  try {
    LogText log = read_log(std::move(bytes), limit);
    if (log.text.empty()) throw Error("the file is empty");
    log.name = file.path == kStandardInput ? "pasted.log" : plain_name(file.path.filename());
    return log;
  } catch (const Error& error) {
    throw Error("{}: {}", file.name, error.what());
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

std::vector<LogText> read_logs(const std::string& input, const InputFiles& files, std::size_t limit,
                               std::vector<std::string>& skipped) {
  const InputFile& first = files.files.front();
  if (first.is_named && !first.is_bundle) return {read_named_log(first, limit)};
  skipped.insert(skipped.end(), files.unread.begin(), files.unread.end());
  std::vector<LogText> logs;
  for (const InputFile& file : files.files) {
    const fs::path member =
        fs::path(file.name).lexically_relative(input == kStandardInput ? "standard input" : input);
    try {
      if (file.is_bundle) throw Error("it is a bundle");
      logs.push_back(read_log(file.open(), limit / files.files.size()));
      logs.back().name = plain_name(member);
    } catch (const Error& error) {
      skipped.push_back(fmt::format("{}: {}", member.native(), error.what()));
    }
  }
  if (logs.empty())
    throw Error("{}: no file there could be read as a log. {}", input, skipped.back());
  return logs;
}

}  // namespace tvtriage
