#include "triage/logs/line_reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/scanning.h"
#include "base/text.h"
#include "triage/logs/cleaning.h"
#include "triage/logs/line_prefixes.h"
#include "triage/logs/plain_bytes.h"

namespace tvtriage {
namespace {

constexpr std::size_t kOverlap = 200;
constexpr std::size_t kReadSize = 128 * kKiB;  // stays in the processor's cache

constexpr std::size_t kLauncherSample = 64 * kKiB;
constexpr std::size_t kMostHeldBytes = 64 * kMiB;

// A saved notebook holds each line of output as an indented JSON string.
std::string_view without_notebook_quotes(std::string_view line) {
  std::string_view inner = line;
  strip_line_prefixes(inner);
  std::string_view text = trim(inner);
  if (!inner.starts_with("   ") || !text.starts_with('"')) return line;
  text.remove_prefix(1);
  if (text.ends_with("\",")) text.remove_suffix(1);
  if (text.ends_with('"')) text.remove_suffix(1);
  return text;
}

bool quotes_source(std::string_view line) {
  return line.starts_with("  File \"") && !is_digit(line.back());
}

}  // namespace

LineReader::LineReader(ByteSource& source, Wrapping wrapping)
    : source_(source),
      wrapping_(wrapping),
      buffer_(kReadSize, '\0'),
      has_service_names_(has_service_names(source.peek(4 * kKiB))),
      launchers_(source.peek(kLauncherSample)) {}

bool LineReader::refill() {
  const std::size_t kept = unread_.size();
  if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
  if (kept > buffer_.size() / 2 && buffer_.size() < kMaxLineLength) {
    buffer_.resize(buffer_.size() * 2);
  }
  const std::size_t count = source_.read(buffer_.data() + kept, buffer_.size() - kept);
  unread_ = {buffer_.data(), kept + count};
  return count > 0;
}

// Splits a line that is too long, at a carriage return if it has one. Otherwise the pieces overlap,
// so that a message that spans the cut is still found.
std::string_view LineReader::take_piece() {
  const std::size_t cut = unread_.find('\r', unread_.size() / 2);
  const std::string_view piece = unread_.substr(0, cut);
  unread_.remove_prefix(cut == kNone ? piece.size() - kOverlap : cut);
  return piece;
}

[[gnu::always_inline]] inline bool LineReader::next_raw(std::string_view& text, bool& plain) {
  stored_number_ = line_feeds_ + 1;
  std::size_t plain_count = count_plain_bytes(unread_);
  std::size_t end = plain_count;
  if (end == unread_.size() || unread_[end] != '\n') end = unread_.find('\n', end);
  while (end == kNone && unread_.size() < kMaxLineLength) {
    const std::size_t searched = unread_.size();
    if (!refill()) break;
    end = unread_.find('\n', searched);
    plain_count += count_plain_bytes(unread_.substr(plain_count));
  }
  if (end == kNone) {
    text = unread_.size() < kMaxLineLength ? std::exchange(unread_, {}) : take_piece();
    if (text.empty()) return false;
  } else {
    text = unread_.substr(0, end);
    unread_.remove_prefix(end + 1);
    ++line_feeds_;
  }
  while (text.ends_with('\r')) text.remove_suffix(1);
  plain = plain_count >= text.size();
  return true;
}

// False if the line is kept for later.
bool LineReader::take_launchers_line(std::string_view& text) {
  const std::optional<LauncherPrefixes::Stripped> stripped = launchers_.strip(text);
  if (!stripped) return true;
  text = stripped->text;
  if (stripped->is_partial && partial_.size() < kMaxLineLength) {
    partial_ += text;
    return false;
  }
  if (!partial_.empty()) text = assembled_ = std::exchange(partial_, {}).append(text);
  if (stripped->process.empty()) return true;
  if (!first_process_) first_process_ = stripped->process;
  if (stripped->process == *first_process_) return true;
  constexpr std::size_t kCostOfProcess = kKiB;
  const auto [held, is_new] = held_by_process_.try_emplace(std::string(stripped->process));
  held->second.emplace_back(stored_number_, text);
  held_bytes_ += text.size() + sizeof(HeldLines::value_type) + (is_new ? kCostOfProcess : 0);
  return false;
}

bool LineReader::next_held(std::string_view& text, bool& plain) {
  if (replayed_->empty()) return false;
  std::tie(stored_number_, assembled_) = std::move(replayed_->front());
  replayed_->pop_front();
  text = assembled_;
  plain = count_plain_bytes(text) == text.size();
  return true;
}

bool LineReader::next_stored(std::string_view& text, bool& plain) {
  if (replayed_) [[unlikely]]
    return next_held(text, plain);
  while (next_raw(text, plain)) {
    if (!launchers_.may_match(text)) [[likely]]
      return true;
    if (take_launchers_line(text)) {
      plain = count_plain_bytes(text) == text.size();
      return true;
    }
    if (held_bytes_ > kMostHeldBytes) return false;
  }
  has_ended_ = true;
  text = assembled_ = std::exchange(partial_, {});
  plain = false;
  return !text.empty();
}

bool LineReader::next_process() {
  replayed_.reset();
  if (held_by_process_.empty()) {
    held_bytes_ = 0;
    return !has_ended_;
  }
  replayed_ = std::move(held_by_process_.extract(held_by_process_.begin()).mapped());
  return true;
}

bool LineReader::next_unwrapped(std::string_view& text) {
  bool plain = false;
  std::string_view next;
  if (!has_ahead_) {
    if (!next_stored(next, plain)) return false;
    ahead_ = next;
  }
  number_ = stored_number_;
  joined_ = ahead_;
  while ((has_ahead_ = next_stored(next, plain))) {
    const char* joint = joined_.size() < kMaxLineLength ? wrapping_.joint(ahead_, next) : nullptr;
    ahead_ = next;
    if (joint == nullptr) break;
    strip_line_prefixes(next);
    (joined_ += joint) += next;
  }
  text = joined_;
  return true;
}

std::string_view LineReader::cleaned(std::string_view text) {
  // Backslashes in a tuning record, or in a traceback's source line, belong to the text.
  escaped_ = contains(text, "\\") && !after_frame_ &&
             (!may_be_record(trim(text)) || contains(text, "rror"));
  if (escaped_) {
    unescape(without_notebook_quotes(text), unescaped_);
    text = unescaped_;
  }
  if (count_plain_bytes(text) == text.size()) return text;
  simplify(text, simplified_);
  return simplified_;
}

bool LineReader::next_indented(Line& lines) {
  if (!can_read_in_bulk()) return false;
  const LineRun run = plain_indented_lines(unread_);
  if (run.lines == 0) return false;
  lines = {unread_.substr(0, run.size - 1), line_feeds_ + 1};
  line_feeds_ += run.lines;
  unread_.remove_prefix(run.size);
  // `cleaned` must know if the next line is a traceback's source line, which is always indented.
  after_frame_ =
      unread_.starts_with("    ") && quotes_source(lines.text.substr(lines.text.rfind('\n') + 1));
  return true;
}

bool LineReader::next(Line& line) {
  if (pieces_.empty()) {
    bool plain = false;
    if (wrapping_.width > 0) {
      if (!next_unwrapped(line.text)) return false;
    } else {
      if (!next_stored(line.text, plain)) return false;
      number_ = stored_number_;
    }
    escaped_ = false;
    if (!plain) pieces_ = line.text = cleaned(line.text);
  }
  if (!pieces_.empty()) {
    line.text = pieces_.substr(0, pieces_.find('\n'));
    pieces_.remove_prefix(std::min(line.text.size() + 1, pieces_.size()));
  }
  line.number = number_;
  if (has_service_names_) strip_service_name(line.text);
  const Prefixes prefixes = strip_line_prefixes(line.text);
  line.stamps = prefixes.stamps;
  line.has_error_level = prefixes.has_error_level;
  after_frame_ = !escaped_ && quotes_source(line.text);
  return true;
}

}  // namespace tvtriage
