// attach_log: stores a saved log among a run's files.
#include <fmt/format.h>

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

// Stores a log without duplicating one that the bundle has: lines are buffered for as long as they
// match the start of a stored log.
class Attachment {
 public:
  Attachment(Bundle& bundle, std::string_view name) : bundle_(bundle), source_(source_name(name)) {
    const std::vector<Run> runs = bundle.runs();
    if (runs.empty()) throw Error("{} holds no run", bundle.label());
    run_ = runs.back();
    for (const Run& run : runs) {
      for_each_log_line(bundle, run, [&](const LogLine& line) {
        run_of_source_.try_emplace(line.source, run);
        if (!line.seen) matching_logs_[line.source].push_back(hash_as_stored(line.text));
      });
    }
    const std::string wanted = source_.substr(0, 70);
    for (int number = 2; run_of_source_.contains(source_); ++number)
      source_ = fmt::format("{}-{}", wanted, number);
  }

  bool is_empty() const { return held_.empty(); }

  void add(std::string_view line) {
    if (writer_) return writer_->add(line);
    const std::size_t place = held_.size();
    const std::size_t hash = hash_as_stored(line);
    std::string extended_source;
    std::erase_if(matching_logs_, [&](const auto& log) {
      if (log.second.size() == place) extended_source = log.first;
      return log.second.size() == place || log.second[place] != hash;
    });
    held_.emplace_back(line);
    if (!matching_logs_.empty()) return;
    if (!extended_source.empty()) run_ = run_of_source_.at(source_ = extended_source);
    const std::size_t known = extended_source.empty() ? 0 : place;
    writer_.emplace(bundle_, run_, source_, known);
    for (const std::string& each : std::span(held_).subspan(known)) writer_->add(each);
  }

  std::string finish() {
    if (!writer_) return matching_logs_.begin()->first;
    writer_->flush();
    bundle_.put(run_);
    return source_;
  }

 private:
  Bundle& bundle_;
  std::string source_;
  Run run_;
  std::map<std::string, Run> run_of_source_;  // by source name
  // Stored logs that match so far, as line hashes.
  std::map<std::string, std::vector<std::size_t>> matching_logs_;
  std::vector<std::string> held_;
  std::optional<PieceWriter> writer_;
};

}  // namespace

std::string attach_log(Bundle& bundle, std::string_view name, Source bytes, bool& damaged) {
  Attachment attachment(bundle, name);
  for_each_saved_line(*as_utf8(decompressed(std::move(bytes), damaged)),
                      [&](std::string_view line) { attachment.add(line); });
  if (attachment.is_empty())
    throw Error("{}", damaged ? "the compressed data is damaged" : "it has no lines");
  return attachment.finish();
}

}  // namespace tvtriage
