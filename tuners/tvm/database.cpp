// MetaSchedule's JSON database. A line of one file is a workload, `[hash, base64]`. A line of the
// other is a record, `[workload's index, [trace, seconds, target, arguments]]`.
#include "replay/verify/database.h"

#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fast_json.h"
#include "base/scanning.h"
#include "base/text.h"
#include "bundle/digest.h"
#include "replay/buffers.h"

namespace tvtriage::tvm_database {
namespace {

constexpr const char* kWorkloads = "database_workload.json";
constexpr const char* kRecords = "database_tuning_record.json";
constexpr std::uint64_t kLargestFile = 4096 * kMiB;
constexpr std::size_t kLengthBytes = 8;  // before a workload's JSON
constexpr double kFailedSeconds = 1e9;   // A failure is stored as 1e10.

struct Line {
  std::int64_t number;  // in its file
  std::string_view text;
};

// TVM passes over blank lines and comments.
std::vector<Line> lines_of(std::string_view text) {
  skip(text, "\xEF\xBB\xBF");
  std::vector<Line> lines;
  std::int64_t number = 0;
  for (const std::string_view line : split_lines(text)) {
    ++number;
    if (!trim(line).empty() && !starts_with_any(trim(line), {"#", "//"}))
      lines.push_back({number, trim(line)});
  }
  return lines;
}

// Empty if the line is not a whole workload.
std::string workload_in(fast_json::Value line) {
  const std::string bytes = from_base64(fast_json::text_of(line.at(1)));
  const std::size_t end = bytes.find_last_not_of('\0') + 1;
  const bool is_whole =
      end > kLengthBytes && bytes.starts_with(little_endian(end - kLengthBytes, kLengthBytes));
  return is_whole ? bytes.substr(kLengthBytes, end - kLengthBytes) : "";
}

// From the names of the tasks' logs, in the order of the tasks.
std::vector<std::string> task_names_in(const fs::path& folder) {
  std::map<int, std::string> by_index;
  std::error_code ignored;
  for (const auto& file : fs::directory_iterator(folder / "logs", ignored)) {
    int index = 0;
    if (std::string name; RE2::PartialMatch(file.path().filename().native(),
                                            R"(logging\.task_(\d{1,6})_(.+)\.log$)", &index, &name))
      by_index[index] = name;
  }
  std::vector<std::string> names;
  names.reserve(by_index.size());
  for (const auto& [index, name] : by_index) names.push_back(name);
  return names;
}

int device_type_of(const Target& target) {
  static const std::map<std::string, int> types = {{"cuda", 2},    {"nvptx", 2},   {"opencl", 4},
                                                   {"vulkan", 7},  {"metal", 8},   {"rocm", 10},
                                                   {"webgpu", 15}, {"hexagon", 16}};
  return types.contains(target.kind()) ? types.at(target.kind()) : kCpuDevice;
}

class JsonDatabase : public Database {
 public:
  JsonDatabase(const fs::path& folder, Bundle& tasks)
      : folder_(folder),
        workload_text_(read_file(folder / kWorkloads, kLargestFile)),
        record_text_(read_file(folder / kRecords, kLargestFile)) {
    tasks.transaction([&] {
      tasks.put(Run{});
      read_workloads(tasks);
      read_records(tasks);
    });
    for (Ranking& each : rankings_) sort_by_time(each);
    std::stable_sort(rankings_.begin(), rankings_.end(), [&](const Ranking& a, const Ranking& b) {
      return workload_of_task_[a.task] < workload_of_task_[b.task];
    });
  }

  std::vector<Ranking> rankings() const override { return rankings_; }
  std::vector<std::string> bad_lines() const override { return bad_lines_; }

  bool is_owned_by_user() const override {
    return std::ranges::all_of(std::array{kWorkloads, kRecords}, [&](const char* name) {
      struct stat status {};
      return ::stat((folder_ / name).c_str(), &status) == 0 && status.st_uid == ::geteuid();
    });
  }

  void add_candidate(std::int64_t number, ReplayCase& replay_case) const override {
    const Json record = parse_json(records_.at(number).text)[1];
    replay_case.files["candidate/trace.json"] = dump_json(record[0]);
    Candidate& candidate = replay_case.candidate;
    candidate.number = number;
    candidate.outcome = Outcome::kPassed;
    candidate.step = Step::kRun;
    candidate.files["trace.json"] = {};
    for (const Json& each : record[3]) {  // ["TENSOR", type, shape]
      if (each.is_array() && each.size() == 3)
        candidate.arguments.push_back(Json{{"dtype", each[1]}, {"shape", each[2]}}.get<Argument>());
    }
    replay_case.program.arguments = candidate.arguments;
  }

  FileTexts without(const std::set<std::int64_t>& numbers) const override {
    FileTexts files = {{kWorkloads, ""}, {kRecords, ""}};
    std::vector<std::size_t> new_index;
    std::size_t kept = 0;
    for (const Workload& each : workloads_) {
      new_index.push_back(kept);
      if (!each.file) continue;
      files[kWorkloads] += fmt::format("{}\n", each.text);
      ++kept;
    }
    for (const auto& [number, record] : records_) {
      if (!numbers.contains(number))
        files[kRecords] += fmt::format("[{}{}\n", new_index[record.workload],
                                       record.text.substr(record.text.find(',')));
    }
    return files;
  }

 private:
  struct Workload {
    std::string_view text;
    std::optional<FileRef> file;  // absent if its line is bad
    std::string name;
  };
  struct Record {
    std::string_view text;
    std::size_t workload;
  };

  void skip_line(const char* file, const Line& line, std::string_view fault) {
    bad_lines_.push_back(fmt::format("{}:{}: {}", (folder_ / file).native(), line.number, fault));
  }

  // Its task counts, as one that cannot be checked.
  void note_lost_workload(std::size_t index, const Line& first_record) {
    if (!lost_workloads_.insert(index).second) return;
    skip_line(
        kRecords, first_record,
        fmt::format("its workload, number {}, is not there; nor can its other records be read",
                    index));
    const std::int64_t id = std::ssize(rankings_) + 1;
    workload_of_task_[id] = index;
    rankings_.push_back(
        {.task = id,
         .name =
             index < workloads_.size() ? workloads_[index].name : fmt::format("workload {}", index),
         .obstacle = fmt::format("{} does not have its workload, so tune it again", kWorkloads)});
  }

  void read_workloads(Bundle& tasks) {
    const std::vector<Line> lines = lines_of(workload_text_);
    // A task that stored nothing would shift the names.
    std::vector<std::string> names = task_names_in(folder_);
    if (names.size() != lines.size()) names.clear();
    for (const Line& line : lines) {
      const std::size_t index = workloads_.size();
      Workload& workload = workloads_.emplace_back(Workload{line.text});
      workload.name = names.empty() ? fmt::format("workload {}", index) : names[index];
      const std::string json = workload_in(parser_.parse(line.text.data(), line.text.size()));
      if (json.empty()) skip_line(kWorkloads, line, "it is not a whole workload");
      if (!json.empty()) workload.file = tasks.put_file(json);
    }
  }

  void read_records(Bundle& tasks) {
    std::int64_t number = 0;
    for (const Line& line : lines_of(record_text_)) {
      ++number;
      const fast_json::Value whole = parser_.parse(line.text.data(), line.text.size());
      const fast_json::Value record = whole.at(1);
      const std::uint64_t workload = fast_json::as(whole.at(0), UINT64_MAX);
      if (workload == UINT64_MAX || !record.at(0).at(0).is_array() ||
          !fast_json::exists(record.at(3))) {
        skip_line(kRecords, line, "it is not a whole record");
      } else if (workload >= workloads_.size() || !workloads_[workload].file) {
        note_lost_workload(workload, line);
      } else {
        records_[number] = {line.text, workload};
        Ranking& ranking = ranking_of(workload, fast_json::json_of(record.at(2)), tasks);
        const double seconds = fast_json::mean_of(record.at(1));
        if (seconds > 0 && seconds < kFailedSeconds) ranking.entries.push_back({number, seconds});
      }
    }
  }

  // A task is a workload on one target.
  Ranking& ranking_of(std::size_t workload, const std::string& target, Bundle& tasks) {
    const auto [found, is_new] = ranking_by_key_.try_emplace({workload, target}, rankings_.size());
    if (!is_new) return rankings_[found->second];
    Task task{.id = std::ssize(rankings_) + 1,
              .run = Run{}.id,
              .name = workloads_[workload].name,
              .tuner = "MetaSchedule",
              .target = Target(parse_json(target)),
              .files = {{"workload.json", *workloads_[workload].file}}};
    task.device_type = device_type_of(task.target);
    tasks.put(task);
    workload_of_task_[task.id] = workload;
    return rankings_.emplace_back(Ranking{task.id, task.name});
  }

  fs::path folder_;
  std::string workload_text_;
  std::string record_text_;
  simdjson::dom::parser parser_;
  std::vector<Workload> workloads_;
  std::map<std::int64_t, Record> records_;  // by their place among the records, from 1
  std::vector<Ranking> rankings_;
  std::map<std::pair<std::size_t, std::string>, std::size_t> ranking_by_key_;
  std::map<std::int64_t, std::size_t> workload_of_task_;
  std::set<std::size_t> lost_workloads_;
  std::vector<std::string> bad_lines_;
};

class JsonDatabaseFormat : public DatabaseFormat {
 public:
  std::vector<std::string> file_names() const override { return {kWorkloads, kRecords}; }

  std::unique_ptr<Database> open(const fs::path& path, Bundle& tasks) const override {
    const bool is_file = path.filename() == kWorkloads || path.filename() == kRecords;
    const fs::path folder = is_file ? path.parent_path() : path;
    std::error_code ignored;
    if (!fs::exists(folder / kWorkloads, ignored) && !fs::exists(folder / kRecords, ignored))
      return nullptr;
    return std::make_unique<JsonDatabase>(folder, tasks);
  }

  bool can_hold(const Task& task) const override { return task.tuner == "MetaSchedule"; }

  FileTexts made_from(const Bundle& bundle, const std::set<std::int64_t>& without) const override {
    FileTexts files = {{kWorkloads, ""}, {kRecords, ""}};
    const std::map<std::int64_t, Task> tasks = bundle.tasks();
    std::map<std::string, std::size_t> indices;  // by the workload's hash
    bundle.for_each_candidate([&](const Candidate& candidate) {
      if (candidate.outcome != Outcome::kPassed || candidate.run_seconds.empty() ||
          without.contains(candidate.number) || !candidate.files.contains("trace.json") ||
          !tasks.contains(candidate.task))
        return;
      const Task& task = tasks.at(candidate.task);
      if (!task.files.contains("workload.json")) return;
      const FileRef& workload = task.files.at("workload.json");
      const auto [index, is_new] = indices.try_emplace(workload.sha256, indices.size());
      if (is_new) {  // TVM works the hash out again.
        const std::string encoded =
            to_base64(little_endian(workload.size, kLengthBytes) + bundle.read(workload));
        files[kWorkloads] += dump_json(Json::array({"0", encoded})) + "\n";
      }
      Json arguments = Json::array();
      for (const auto& [dtype, shape] : candidate.arguments)
        arguments.push_back(Json::array({"TENSOR", dtype, shape}));
      const Json trace = parse_json(bundle.read(candidate.files, "trace.json"));
      const Json record = Json::array({trace, candidate.run_seconds, task.target, arguments});
      files[kRecords] += dump_json(Json::array({index->second, record})) + "\n";
    });
    return files;
  }
};

const TunerCode<DatabaseFormat, JsonDatabaseFormat> kDatabaseFormat("tvm");

}  // namespace
}  // namespace tvtriage::tvm_database
