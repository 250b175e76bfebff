#include "tuners/kernel_tuner/logs/results_file.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.h"
#include "tuners/kernel_tuner/logs/entries.h"

namespace tvtriage::kernel_tuner {
namespace {

constexpr std::string_view kNamesKey = R"("tune_params_keys")";
constexpr std::string_view kConfigurationKey = R"("configuration")";

// Leaves `rest` after the match.
template <typename... Groups>
bool skip_past(const RE2& pattern, std::string_view& rest, Groups*... groups) {
  re2::StringPiece piece(rest.data(), rest.size());
  if (!RE2::FindAndConsume(&piece, pattern, groups...)) return false;
  rest = {piece.data(), piece.size()};
  return true;
}

std::string kernel_named_in(std::string_view text) {
  static const RE2 name(R"re("kernel_name" *: *"([^"]*)")re");
  std::string kernel;
  skip_past(name, text, &kernel);
  return kernel;
}

bool may_be_json(std::string_view text) {
  static const RE2 start(
      R"(\s*(?:$|[][{}",]|(?:-?[\d.e+-]+|true|false|null|NaN|-?Infinity)\s*(?:[],}]|$)))");
  re2::StringPiece piece(text.data(), text.size());
  return RE2::Consume(&piece, start);
}

// As Kernel Tuner writes it, with its first parameter on the line of its key.
bool begins_cache_line(std::string_view text) {
  static const RE2 start(R"(^\s*"[^"]*" *: *\{ *")");
  return skip_past(start, text);
}

}  // namespace

std::vector<LiteralScanner::Literal> ResultsFile::keywords() {
  return {{std::string(kNamesKey), kCacheHeader},
          {R"("verification_time")", kCacheEntry},
          {R"("invalidity")", kT4Entry}};
}

bool ResultsFile::take_line(const Line& line) {
  if (part_ != Part::kNone && !continues(line)) end_part();
  if (part_ == Part::kNone) {
    const std::string_view text = trim(line.text);
    if (!text.starts_with('"')) return false;
    if (text.starts_with(R"("kernel_name")")) kernel_ = kernel_named_in(text);
    if (!text.starts_with(kConfigurationKey)) return false;
    begin(Part::kT4);
  }
  read(line.text, line.number);
  return is_certain_;
}

bool ResultsFile::begin_at(const Line& line, Keyword keyword) {
  if (part_ != Part::kNone) return false;  // `take_line` has read it.
  std::string_view text = line.text;
  if (keyword == kCacheEntry && !begins_cache_line(text)) return false;
  if (keyword == kCacheHeader) {
    if (std::string kernel = kernel_named_in(text); !kernel.empty()) kernel_ = std::move(kernel);
    text.remove_prefix(text.find(kNamesKey) + kNamesKey.size());
  }
  begin(keyword == kCacheHeader ? Part::kHeader : keyword == kT4Entry ? Part::kT4 : Part::kCache);
  read(text, line.number);
  if (!is_certain_ && !entry_.is_open() && part_ != Part::kHeader) end_part();
  return is_certain_;
}

void ResultsFile::begin(Part part) {
  part_ = part;
  is_certain_ = false;
  header_.clear();
  names_.clear();
  trials_.begin_task(std::exchange(kernel_, ""));
}

void ResultsFile::end_part() {
  if (entry_.is_open() && is_certain_) ++unread_;
  is_unfinished_ = is_unfinished_ || (std::exchange(lacks_end_, false) && is_certain_);
  entry_.abandon();
  part_ = Part::kNone;
}

bool ResultsFile::continues(const Line& line) {
  if (line.number == last_line_) return true;  // a further piece of a long line
  const bool begins_file = contains(line.text, R"("device_name")") && part_ != Part::kHeader;
  if (begins_file || !may_be_json(line.text)) return false;
  if (part_ == Part::kCache && entry_.is_open() && begins_cache_line(line.text)) {
    ++unread_;
    entry_.abandon();
  }
  return true;
}

void ResultsFile::read(std::string_view rest, std::int64_t line) {
  last_line_ = line;
  if (part_ == Part::kHeader) read_header(rest);
  while (part_ == Part::kCache || part_ == Part::kT4) {
    if (!entry_.is_open()) {
      const bool has_end = contains(rest, part_ == Part::kCache ? "}" : "]");
      if (!open_entry(rest)) {
        lacks_end_ = lacks_end_ && !has_end;
        return;
      }
      lacks_end_ = true;
      entry_line_ = line;
    }
    if (!entry_.read(rest)) return;
    close_entry();
  }
}

void ResultsFile::read_header(std::string_view& rest) {
  static const RE2 cache(R"("cache" *: *\{)");
  static const RE2 name(R"re("([^"]*)")re");
  if (!contains(header_, "]") && header_.size() < kMiB) header_ += rest.substr(0, kMiB);
  if (!skip_past(cache, rest)) return;
  std::string_view list = std::string_view(header_).substr(0, header_.find(']'));
  for (std::string each; skip_past(name, list, &each);) names_.push_back(each);
  part_ = Part::kCache;
  is_certain_ = true;
}

bool ResultsFile::open_entry(std::string_view& rest) {
  static const RE2 cache_key(R"re("([^"]*)" *: *\{)re");
  if (part_ == Part::kCache) {
    if (!skip_past(cache_key, rest, &key_)) return false;
  } else {
    // Only a time stamp comes before it in its entry.
    const std::size_t start = rest.find(kConfigurationKey);
    if (start == std::string_view::npos) return false;
    rest.remove_prefix(start);
  }
  entry_.open();
  return true;
}

void ResultsFile::close_entry() {
  const Json entry = entry_.parsed();
  std::optional<Trial> trial =
      part_ == Part::kT4 ? t4_trial(entry) : cache_trial(entry, key_, names_);
  if (trial) {
    is_certain_ = true;
    trial->line = entry_line_;
    trials_.add(*trial);
  } else if (is_certain_) {
    ++unread_;
  } else {
    end_part();
  }
}

void ResultsFile::finish(std::string_view file) {
  end_part();
  if (is_unfinished_ && unread_ == 0) {
    results_.add_unread(
        "The list of results is not closed, so its run has crashed, was stopped, or is still "
        "going.");
  }
  if (unread_ == 0) return;
  results_.add_unread(fmt::format("{} in {} {} cut off or damaged, and not counted.",
                                  counted(unread_, "result"), file.empty() ? "the file" : file,
                                  unread_ == 1 ? "is" : "are"));
}

}  // namespace tvtriage::kernel_tuner
