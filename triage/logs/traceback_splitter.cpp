#include "triage/logs/traceback_splitter.h"

#include <algorithm>
#include <utility>

#include "base/scanning.h"
#include "base/text.h"
#include "triage/logs/error_lines.h"
#include "triage/logs/prose_filter.h"
#include "triage/matching/traceback.h"

namespace tvtriage {
namespace {

// An error ends after this many lines that do not look like part of one.
constexpr int kQuietAfterMessage = 8;
constexpr int kQuietAfterTraceback = 150;
constexpr std::string_view kHeaderLine = "Traceback (most recent call last):";

bool is_python_frame(std::string_view text) {
  const std::optional<Frame> frame = parse_frame(text, false);
  if (frame)
    return frame->in_notebook || frame->file.ends_with(".py") || frame->file.starts_with('<');
  return contains(text, ".py\", line ");
}

bool is_exception_line(std::string_view text, const FoundKeywords& keywords) {
  if (!keywords.has(Sign::kException)) return false;
  const std::size_t at = find_exception(text);
  if (at != kNone) return !text.substr(at).starts_with("Error") && !contains(text, "Warning: ");
  return contains(text, "Check failed") || contains_any(text, traceback_style().exception_words);
}

bool are_expected(const std::vector<Hit>& hits) {
  return !hits.empty() && std::all_of(hits.begin(), hits.end(), [](const Hit& hit) {
    return hit.pattern->scope == Scope::kExpected;
  });
}

}  // namespace

void TracebackSplitter::close() {
  using Form = UnattributedErrors::Form;
  if (state_ == State::kTraceback) errors_.add(block_, Form::kTraceback);
  if (state_ == State::kMessages)
    errors_.add(block_, has_exception_ ? Form::kException : Form::kMessages);
  state_ = State::kOutside;
  header_line_ = 0;
}

void TracebackSplitter::open(State state, const Line& line) {
  close();
  state_ = state;
  stamps_ = line.stamps;
  quiet_lines_ = 0;
  has_python_frames_ = has_exception_ = is_whole_ = is_skip_ = expects_more_ = false;
}

void TracebackSplitter::add(const Line& line) {
  block_.add(line.text, line.number, catalogue_);
  if (const std::string_view text = trim(line.text); !text.empty())
    expects_more_ = text.ends_with(':');
}

// An error's native stack may follow its Python one under a header of its own. Any other header
// starts a new error.
bool TracebackSplitter::resolve_header(const Line& line) {
  const std::string_view text = trim(line.text);
  if (text.empty()) return false;
  const Line header{kHeaderLine, std::exchange(header_line_, 0), stamps_};
  if (!has_python_frames_ || is_python_frame(text)) open(State::kTraceback, line);
  add(header);
  return true;
}

bool TracebackSplitter::continues_harmless(const Line& line, const FoundKeywords& keywords) {
  const std::string_view text = trim(line.text);
  const bool is_new_record = stamps_ > 0 ? line.stamps >= stamps_ : line.stamps > 0;
  const bool is_new_error = (keywords.has(Sign::kFrame) && is_python_frame(text)) ||
                            (names_exception(text) && std::exchange(has_exception_, true));
  // A harmless warning quotes only one candidate's fault, so a crash or set-up error ends it.
  hits_.clear();
  catalogue_.match(text, hits_);
  const bool is_crash_or_setup = std::any_of(hits_.begin(), hits_.end(), [](const Hit& hit) {
    return hit.signature->symptom || hit.pattern->scope == Scope::kSetup;
  });
  return !is_new_record && !is_new_error && !is_crash_or_setup &&
         ++quiet_lines_ <= kQuietAfterTraceback;
}

bool TracebackSplitter::follows_the_error(const Line& line, const FoundKeywords& keywords) const {
  if (!has_exception_ || expects_more_) return false;
  if (line.stamps > stamps_) return true;
  const std::string_view text = trim(line.text);
  if (text.empty() || keywords.has(Sign::kFrame)) return false;
  if (text.starts_with("Exception ignored ")) return true;
  if (!is_whole_) return !keywords.has_exception_syntax() && is_prompt_or_prose(text);
  return !line.text.starts_with("  ") && !contains(text, "above exception") &&
         !text.starts_with("Stack trace");
}

bool TracebackSplitter::continues_traceback(const Line& line, const FoundKeywords& keywords) {
  const std::string_view text = trim(line.text);
  if (keywords.has(Sign::kTraceback) && !expects_more_) {
    const std::size_t named = find_exception(text);
    const bool is_nested = named != kNone || contains(text, "Error(");
    if (!is_nested && text.ends_with(kHeaderLine)) {
      header_line_ = line.number;
      return true;
    }
    if (!is_nested && has_exception_ && (!has_python_frames_ || contains(text, ".py")))
      return false;
  }
  if (follows_the_error(line, keywords)) return false;
  if (keywords.has_exception_syntax()) {
    quiet_lines_ = 0;
  } else if (++quiet_lines_ > kQuietAfterTraceback) {
    return false;
  }
  if (keywords.has(Sign::kFrame)) {
    has_python_frames_ = has_python_frames_ || is_python_frame(text);
    stamps_ = line.stamps;
  }
  has_exception_ = has_exception_ || keywords.has(Sign::kException) || names_exception(text);
  if (keywords.has_exception_syntax()) is_whole_ = is_whole_exception(text);
  add(line);
  return true;
}

void TracebackSplitter::start_traceback(const Line& line, const FoundKeywords& keywords) {
  constexpr std::int64_t kMessageToStack = 4;
  // A native stack follows its message.
  const bool is_native = !keywords.has(Sign::kTraceback) && !is_python_frame(trim(line.text));
  if (state_ != State::kMessages || !is_native) {
    open(State::kTraceback, line);
    if (is_native && last_logged_line_ > 0 && line.number - last_logged_line_ <= kMessageToStack) {
      add({last_logged_, last_logged_line_});
    }
  }
  state_ = State::kTraceback;
  expects_more_ = true;
  continues_traceback(line, keywords);
}

void TracebackSplitter::read_other(const Line& line, const FoundKeywords& keywords) {
  const std::string_view text = trim(line.text);
  hits_.clear();
  if (keywords.has(Sign::kKnownWords)) catalogue_.match(text, hits_);
  if (std::any_of(hits_.begin(), hits_.end(),
                  [](const Hit& hit) { return hit.pattern->harmless; })) {
    open(State::kHarmless, line);
    has_exception_ = keywords.has(Sign::kException);
    return;
  }
  const bool is_frame =
      keywords.has(Sign::kFrame) && (contains(text, "File \"") || contains(text, "[bt]"));
  if (keywords.has(Sign::kTraceback) || is_frame) {
    start_traceback(line, keywords);
    return;
  }
  if (looks_like_code(text)) return;
  if (line.has_error_level || ((keywords.has(Sign::kErrorWord) || may_start_error(text)) &&
                               !is_prompt_or_prose(text) && is_error_line(text)))
    errors_.add_error_line(text, line.number);
  const bool is_exception = is_exception_line(text, keywords);
  if (is_exception || !hits_.empty()) {
    const bool is_new = line.stamps > 0 || (is_exception && (has_exception_ || is_skip_));
    if (state_ != State::kMessages || (is_new && !expects_more_)) open(State::kMessages, line);
    has_exception_ = has_exception_ || is_exception;
    is_skip_ = are_expected(hits_);
    quiet_lines_ = 0;
  } else if (state_ == State::kMessages && ++quiet_lines_ > kQuietAfterMessage) {
    close();
  }
  if (state_ == State::kMessages) add(line);
}

void TracebackSplitter::read_part(const Line& line, const FoundKeywords& keywords) {
  if (header_line_ != 0 && !resolve_header(line)) return;
  if (state_ == State::kHarmless && continues_harmless(line, keywords)) return;
  if (state_ == State::kTraceback && continues_traceback(line, keywords)) return;
  if (state_ != State::kMessages && state_ != State::kOutside) close();
  read_other(line, keywords);
}

void TracebackSplitter::read(const Line& line, const FoundKeywords& keywords) {
  if (is_idle() && keywords.signs == 0 && !line.has_error_level && !may_start_error(line.text)) {
    if (line.stamps > 0 && (line.text.starts_with('/') || line.text.starts_with("src/"))) {
      last_logged_ = line.text;
      last_logged_line_ = line.number;
    }
    return;
  }
  if (!keywords.has(Sign::kTraceback) || !keywords.has(Sign::kFrame)) {
    read_part(line, keywords);
    return;
  }
  // Several lines were joined into one. Split at each traceback header to separate the errors.
  for (std::string_view rest = line.text; !rest.empty();) {
    const std::size_t header = rest.find(kHeaderLine);
    std::size_t end = header == kNone ? rest.size() : header + kHeaderLine.size();
    if (header != kNone && header > 0 && !trim(rest.substr(0, header)).ends_with(':')) end = header;
    const Line part{rest.substr(0, end), line.number, line.stamps};
    read_part(part, {.signs = finder_.find(part.text, 0).signs});
    rest.remove_prefix(end);
  }
}

}  // namespace tvtriage
