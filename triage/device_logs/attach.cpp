// attach_log: a saved log into a run's files.
#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "triage/device_logs/device_logs.h"
#include "triage/logs/decompression.h"
#include "triage/logs/encoding.h"

namespace tvtriage {
namespace {

constexpr std::uint64_t kMaxAttachedSize = 4 * kKiB * kMiB;

void for_each_saved_line(ByteSource& text, const std::function<void(std::string_view)>& visit) {
  std::uint64_t total = 0;
  for (std::string_view ahead; !(ahead = text.peek(kMiB)).empty();) {
    const std::size_t last_end = ahead.find_last_of("\r\n");
    if (ahead.size() >= kMiB && last_end != std::string_view::npos)
      ahead = ahead.substr(0, last_end + 1);
    std::string lines(ahead);
    std::replace(lines.begin(), lines.end(), '\r', '\n');
    for (const std::string_view line : split_lines(lines)) {
      if (!trim(line).empty()) visit(line.substr(line.starts_with("\xEF\xBB\xBF") ? 3 : 0));
    }
    text.discard(ahead.size());
    if ((total += ahead.size()) > kMaxAttachedSize)
      throw Error("over the limit of 4 GiB for a log; attach the part that covers the run");
  }
}

// Writes a source's lines in pieces, whose names sort in order.
class PieceWriter {
 public:
  PieceWriter(Bundle& bundle, Run& run, std::string source, std::size_t lines_before)
      : bundle_(bundle), run_(run), source_(std::move(source)), lines_(lines_before) {}

  const std::string& source() const { return source_; }

  void add(std::string_view line) {
    piece_ += stored_form({source_, std::nullopt, std::string(line)});
    ++lines_;
    if (piece_.size() > kMiB) flush();
  }

  void flush() {
    if (piece_.empty()) return;
    const FileRef file = bundle_.put_file(std::exchange(piece_, {}));
    run_.files[fmt::format("{}{}/{:09}-{}.jsonl", file_name::kLogFolder, source_, lines_,
                           file.sha256.substr(0, 8))] = file;
  }

 private:
  Bundle& bundle_;
  Run& run_;
  std::string source_;
  std::size_t lines_;
  std::string piece_;
};

std::size_t hash_as_stored(std::string_view line) {
  return std::hash<std::string>()(dump_json(clip(line, kMaxLogLine)));
}

}  // namespace

std::string attach_log(Bundle& bundle, std::string_view name, Source bytes) {
  const std::vector<Run> runs = bundle.runs();
  if (runs.empty()) throw Error("{} holds no run", bundle.label());
  // The logs that this may yet turn out to be a copy of, with the hashes of their lines.
  std::map<std::string, std::vector<std::size_t>> alike;
  std::map<std::string, Run> homes;
  for (const Run& run : runs) {
    for_each_log_line(bundle, run, [&](const LogLine& line) {
      homes.try_emplace(line.source, run);
      if (!line.seen) alike[line.source].push_back(hash_as_stored(line.text));
    });
  }
  const std::string wanted = source_name(name);
  std::string unused = wanted;
  for (int number = 2; homes.contains(unused); ++number)
    unused = fmt::format("{}-{}", wanted.substr(0, 70), number);

  Run run = runs.back();
  std::optional<PieceWriter> writer;
  std::vector<std::string> repeated;
  const auto take = [&](std::string_view line) {
    if (writer) return writer->add(line);
    const std::size_t place = repeated.size();
    const std::size_t hash = hash_as_stored(line);
    std::string outgrown;
    std::erase_if(alike, [&](const auto& log) {
      if (log.second.size() == place) outgrown = log.first;
      return log.second.size() == place || log.second[place] != hash;
    });
    repeated.emplace_back(line);
    if (!alike.empty()) return;
    if (!outgrown.empty()) run = homes.at(outgrown);
    writer.emplace(bundle, run, outgrown.empty() ? unused : outgrown, outgrown.empty() ? 0 : place);
    for (const std::string& each : std::span(repeated).subspan(outgrown.empty() ? 0 : place))
      writer->add(each);
  };
  bool damaged = false;
  for_each_saved_line(*as_utf8(decompressed(std::move(bytes), damaged)), take);
  if (repeated.empty())
    throw Error("{}", damaged ? "the compressed data is damaged" : "it has no lines");
  if (!writer) return alike.begin()->first;
  writer->flush();
  bundle.put(run);
  return writer->source();
}

}  // namespace tvtriage
