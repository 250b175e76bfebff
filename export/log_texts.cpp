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

LogText read_log(Source bytes, std::size_t limit, const std::vector<std::string>& wanted) {
  bool damaged = false;
  const Source source = as_utf8(decompressed(std::move(bytes), damaged));
  LogText log;
  std::array<char, 64 * kKiB> chunk;
  while (const std::size_t count = source->read(chunk.data(), chunk.size())) {
    if (log.text.append(chunk.data(), count).size() > limit + limit / 2)
      log.keep_ends(limit, wanted);
  }
  if (looks_binary(log.text)) throw Error("not a tvtriage bundle, nor a log (it is binary)");
  log.keep_ends(limit, wanted);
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

LogText read_named_log(const InputFile& file, std::size_t limit,
                       const std::vector<std::string>& wanted) {
  Source bytes = file.open();
  try {
    LogText log = read_log(std::move(bytes), limit, wanted);
    if (log.text.empty()) throw Error("the file is empty");
    log.name = file.path == kStandardInput ? "pasted.log" : plain_name(file.path.filename());
    return log;
  } catch (const Error& error) {
    throw Error("{}: {}", file.name, error.what());
  }
}

}  // namespace

void LogText::keep_ends(std::size_t size, const std::vector<std::string>& wanted) {
  if (text.size() <= size) return;
  std::vector<std::size_t> places;
  places.reserve(wanted.size());
  for (const std::string& line : wanted) places.push_back(text.find(line));
  std::erase(places, std::string::npos);
  // The start of a traceback and the tuner's line before it matter as much as the deciding line.
  const std::size_t around =
      places.empty() ? 0 : std::min<std::size_t>(size / 4 / places.size(), 32 * kKiB);
  const std::size_t end = size / 2 - around * places.size();
  std::vector<std::pair<std::size_t, std::size_t>> kept = {{0, end},
                                                           {text.size() - end, text.size()}};
  for (const std::size_t place : places) {
    const std::size_t line_end = std::min(text.find('\n', place), text.size()) + 1;
    kept.emplace_back(std::min(place - std::min(place, around), text.rfind('\n', place) + 1),
                      line_end + around);
  }
  std::sort(kept.begin(), kept.end());

  // Cut between lines, since redaction would not recognise half of a private value.
  std::string shortened;
  std::size_t copied = 0;
  for (auto [from, to] : kept) {
    if (from > 0) from = std::min(text.find('\n', from - 1), text.size() - 1) + 1;
    to = to >= text.size() ? text.size() : to == 0 ? 0 : text.rfind('\n', to - 1) + 1;
    if (from > copied) shortened += "[lines left out]\n";
    copied = std::max(copied, from);
    if (to > copied) shortened.append(text, copied, to - copied);
    copied = std::max(copied, to);
  }
  text = std::move(shortened);
  is_cut = true;
}

void share_room(std::vector<LogText>& logs, std::size_t limit,
                const std::vector<std::string>& wanted) {
  std::vector<LogText*> by_size;
  by_size.reserve(logs.size());
  for (LogText& log : logs) by_size.push_back(&log);
  std::stable_sort(by_size.begin(), by_size.end(), [](const LogText* a, const LogText* b) {
    return a->text.size() < b->text.size();
  });
  std::size_t left = logs.size();
  for (LogText* log : by_size) {
    log->keep_ends(limit / left--, wanted);
    limit -= std::min(limit, log->text.size());
  }
}

std::vector<LogText> read_logs(const std::string& input, const InputFiles& files, std::size_t limit,
                               std::vector<std::string>& skipped,
                               const std::vector<std::string>& wanted) {
  const InputFile& first = files.files.front();
  if (first.is_named && !first.is_bundle) return {read_named_log(first, limit, wanted)};
  skipped.insert(skipped.end(), files.unread.begin(), files.unread.end());
  std::vector<LogText> logs;
  std::size_t added = 0;
  for (const InputFile& file : files.files) {
    const fs::path member =
        fs::path(file.name).lexically_relative(input == kStandardInput ? "standard input" : input);
    try {
      if (file.is_bundle) throw Error("it is a bundle");
      logs.push_back(read_log(file.open(), limit, wanted));
      logs.back().name = plain_name(member);
      if ((added += logs.back().text.size()) < limit / 2) continue;
      share_room(logs, limit, wanted);
      added = 0;
    } catch (const Error& error) {
      skipped.push_back(fmt::format("{}: {}", member.native(), error.what()));
    }
  }
  if (logs.empty())
    throw Error("{}: no file there could be read as a log. {}", input, skipped.back());
  share_room(logs, limit, wanted);
  return logs;
}

}  // namespace tvtriage
