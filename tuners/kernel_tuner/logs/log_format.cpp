// Offers Kernel Tuner's output, cache files and T4 files to triage.
#include "tuners/kernel_tuner/logs/console.h"
#include "tuners/kernel_tuner/logs/results_file.h"

namespace tvtriage::kernel_tuner {
namespace {

struct OpenFile {
  OpenFile(const LogFile& log_file, LogResults& results)
      : file(log_file), trials(results), console(trials), results_file(trials, results) {}

  const LogFile& file;
  Trials trials;
  Console console;
  ResultsFile results_file;
};

class Reader : public LogReader {
 public:
  explicit Reader(LogResults& results) : results_(results) {}

  void begin_file(const LogFile& file) override {
    open_ = std::make_unique<OpenFile>(file, results_);
  }

  bool take_line(const Line& line) override {
    if (!open_->results_file.take_line(line) && !open_->console.take_line(line)) return false;
    open_->file.other_text.close();
    return true;
  }

  void read_keyword_line(const Line& line, const FoundKeywords& found) override {
    if (open_->results_file.begin_at(line, static_cast<ResultsFile::Keyword>(found.id))) return;
    FoundKeywords signs = found;
    while (signs.format != nullptr) {
      const unsigned earlier = signs.signs;
      signs = open_->file.finder.find(line.text, signs.end);
      signs.signs |= earlier;
    }
    open_->file.other_text.read(line, signs);
  }

  void end_file() override {
    open_->console.finish();
    open_->results_file.finish(open_->file.name);
    open_->trials.finish();
  }

  void finish() override {}

 private:
  LogResults& results_;
  std::unique_ptr<OpenFile> open_;
};

class Format : public LogFormat {
 public:
  std::vector<LiteralScanner::Literal> keywords() const override { return ResultsFile::keywords(); }

  // JSON is read across lines, so wrapped ones need no repair.
  std::optional<std::uint64_t> recognise(std::string_view /*text*/,
                                         const FoundKeywords& /*found*/) const override {
    return std::nullopt;
  }

  std::unique_ptr<LogReader> make_reader(LogResults& results) const override {
    return std::make_unique<Reader>(results);
  }
};

const TunerCode<LogFormat, Format> kLogFormat("kernel_tuner");

}  // namespace
}  // namespace tvtriage::kernel_tuner
