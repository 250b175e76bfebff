// Offers TVM's logs and record files to triage.
#include "base/hashing.h"
#include "tuners/tvm/logs/file_reader.h"

namespace tvtriage {
namespace {

// MetaSchedule keeps its logs in logs/, beside its database.
fs::path work_folder_of(const fs::path& file) {
  if (file.empty()) return {};
  const fs::path folder = fs::absolute(file).lexically_normal().parent_path();
  return folder.filename() == "logs" ? folder.parent_path() : folder;
}

class TvmLogReader : public LogReader {
 public:
  TvmLogReader(const LogFormat& format, LogResults& results) : format_(format), results_(results) {}

  void begin_file(const LogFile& file) override {
    file_.emplace(format_, file, results_,
                  work_folders_.try_emplace(work_folder_of(file.path), results_).first->second);
  }
  bool take_line(const Line& line) override { return file_->take_line(line); }
  void read_keyword_line(const Line& line, const FoundKeywords& found) override {
    file_->read_line(line, found);
  }
  void end_file() override { file_->finish(); }
  void finish() override {
    for (auto& [path, work_folder] : work_folders_) work_folder.finish();
  }

 private:
  const LogFormat& format_;
  LogResults& results_;
  std::map<std::string, MetaScheduleReader> work_folders_;
  std::optional<TvmFileReader> file_;
};

class TvmLogFormat : public LogFormat {
 public:
  std::vector<LiteralScanner::Literal> keywords() const override {
    const auto word = [](const char* text, Keyword keyword) {
      return LiteralScanner::Literal{text, static_cast<int>(keyword)};
    };
    using enum Keyword;
    return {word("FLOPS: ", kNumberedResult),
            word("Current/Best:", kProgress),
            word(" programs to measure", kBatch),
            word(" programs for measure", kBatch),
            word("Trial #", kTrial),
            word(" sample(s) to builder", kSentToBuilder),
            word("Build errors: ", kBuildErrors),
            word("load_module ", kLoad),
            word("Load module from ", kLoad),
            word("all_cost", kTotalCost),
            word("],None,", kConfig),
            word("# from tvm.script", kModule),
            word("@I.ir_module", kModule),
            word("@tvm.script.ir_module", kModule)};
  }

  std::optional<std::uint64_t> recognise(std::string_view text,
                                         const FoundKeywords& found) const override {
    const std::optional<TunerLine> line = parse_tuner_line(text, found);
    if (!line) return std::nullopt;
    return combined_hash(0, line->number, found.id, line->failed, line->of_auto_scheduler);
  }

  std::unique_ptr<LogReader> make_reader(LogResults& results) const override {
    return std::make_unique<TvmLogReader>(*this, results);
  }
};

const TunerCode<LogFormat, TvmLogFormat> log_format("tvm");

}  // namespace
}  // namespace tvtriage
