// Reads what Triton prints under TRITON_PRINT_AUTOTUNING=1. From 3.3 on, that is a line as each
// config starts, the error of each that is dropped, and a summary. Before, it is only the summary.
#include "triage/logs/log_format.h"

#include <algorithm>
#include <utility>

#include "base/hashing.h"
#include "base/scanning.h"
#include "base/text.h"
#include "triage/matching/traceback.h"

namespace tvtriage::triton_logs {
namespace {

enum class Keyword { kConfig, kFailure, kSummary, kBest };

// ptxas can report an error for every line of a kernel.
constexpr int kMostErrorLines = 2000;
// Triton quotes up to 12 lines of source, and adds a caret and the message.
constexpr int kMostAssertionLines = 14;

// The kernel's name, or empty text. Nothing if the line only looks like one of Triton's.
std::optional<std::string_view> parse_line(std::string_view text, const FoundKeywords& found) {
  const std::string_view rest = text.substr(found.end);
  const std::string_view name(rest.begin(),
                              std::find_if_not(rest.begin(), rest.end(), is_word_character));
  bool is_tritons = false;
  switch (static_cast<Keyword>(found.id)) {
    case Keyword::kConfig:
      is_tritons = rest.substr(name.size()).starts_with(" with config");
      break;
    case Keyword::kFailure:
      is_tritons = starts_with_any(rest, {"out of resource", "PTXAS error", "at "});
      break;
    case Keyword::kSummary:
      is_tritons = !name.empty();
      break;
    case Keyword::kBest:
      is_tritons = contains(rest, "num_warps: ");
      break;
  }
  return is_tritons ? std::optional(name) : std::nullopt;
}

class TritonLogReader : public LogReader {
 public:
  explicit TritonLogReader(LogResults& results) : results_(results) {}

  void begin_file(const LogFile& file) override { file_ = &file; }

  bool take_line(const Line& line) override {
    if (error_lines_left_ == 0) return false;
    if (contains(line.text, kTracebackHeader) ||
        file_->finder.find_format_keyword(line.text, 0).format != nullptr) {
      end_error();
      return false;
    }
    error_.add(line.text, line.number, file_->catalogue);
    const std::string_view text = trim(line.text);
    if (text == "^") {
      error_lines_left_ = 1;
    } else if (--error_lines_left_ == 0 || text.starts_with("Repro command: ")) {
      end_error();
    }
    return true;
  }

  void read_keyword_line(const Line& line, const FoundKeywords& found) override {
    const std::optional<std::string_view> name = parse_line(line.text, found);
    if (!name) {
      const unsigned later = file_->finder.find(line.text, found.end).signs;
      file_->other_text.read(line, {.signs = found.signs | later});
      return;
    }
    // Another thread or stream may have left an error without its line feed.
    if (found.signs != 0)
      file_->other_text.read({line.text.substr(0, found.begin), line.number, line.stamps},
                             {.signs = found.signs});
    file_->other_text.close();
    const auto keyword = static_cast<Keyword>(found.id);
    if (keyword == Keyword::kConfig) {
      begin_config(*name);
    } else if (keyword == Keyword::kFailure) {
      begin_error(line, found);
    } else {
      // Nothing is known of the configs then, not even that the best one ran.
      if (keyword == Keyword::kSummary && task_ == 0)
        results_.add_unreported(1, results_.new_task(*name));
      pass_config();
      end_task();
    }
  }

  void end_file() override {
    if (!error_.empty()) end_error();
    end_task();
  }
  void finish() override {}

 private:
  void begin_config(std::string_view kernel) {
    if (task_ == 0 || kernel != kernel_) {
      end_task();
      kernel_ = kernel;
      task_ = results_.new_task(kernel);
    }
    pass_config();
    is_in_config_ = true;
    ++configs_;
  }

  // Triton prints nothing for a config that works. It just goes on.
  void pass_config() {
    if (std::exchange(is_in_config_, false)) results_.add_passed(1, task_);
  }

  void begin_error(const Line& line, const FoundKeywords& found) {
    if (task_ == 0) task_ = results_.new_task();
    if (!std::exchange(is_in_config_, false)) ++configs_;
    error_.add(line.text.substr(found.begin), line.number, file_->catalogue);
    const std::string_view message = line.text.substr(found.end);
    if (message.starts_with("at ")) {
      error_lines_left_ = kMostAssertionLines;
    } else if (message.starts_with("PTXAS")) {
      error_lines_left_ = kMostErrorLines;
    } else {
      end_error();
    }
  }

  void end_error() {
    error_lines_left_ = 0;
    results_.add_failed(error_, {"config ", configs_}, task_);
  }

  void end_task() {
    if (std::exchange(is_in_config_, false)) results_.add_unreported(1, task_);
    task_ = configs_ = 0;
    kernel_.clear();
  }

  LogResults& results_;
  const LogFile* file_ = nullptr;
  std::string kernel_;
  std::int64_t task_ = 0;     // 0 between tasks
  std::int64_t configs_ = 0;  // of this task
  bool is_in_config_ = false;
  ErrorBlock error_;
  int error_lines_left_ = 0;
};

class TritonLogFormat : public LogFormat {
 public:
  std::vector<LiteralScanner::Literal> keywords() const override {
    return {{"Autotuning kernel ", static_cast<int>(Keyword::kConfig)},
            {"Autotuning failed with ", static_cast<int>(Keyword::kFailure)},
            {"Triton autotuning for function ", static_cast<int>(Keyword::kSummary)},
            {"best config selected: ", static_cast<int>(Keyword::kBest)}};
  }

  std::optional<std::uint64_t> recognise(std::string_view text,
                                         const FoundKeywords& found) const override {
    const std::optional<std::string_view> name = parse_line(text, found);
    if (!name) return std::nullopt;
    return combined_hash(0, *name, found.id);
  }

  std::unique_ptr<LogReader> make_reader(LogResults& results) const override {
    return std::make_unique<TritonLogReader>(results);
  }
};

const TunerCode<LogFormat, TritonLogFormat> kLogFormat("triton");

}  // namespace
}  // namespace tvtriage::triton_logs
