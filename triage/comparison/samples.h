#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tvtriage {

// A knob, a tile's factor or a measured resource of one candidate.
struct Feature {
  std::string name;
  double number = 0;
  std::string text;  // the value if it is not a number; such values are unordered
};
using Features = std::vector<Feature>;

// One feature of a task's candidates, each stored as the index of its value.
struct Column {
  using Code = std::uint16_t;
  static constexpr Code kAbsent = 0;

  std::string name;
  std::vector<Code> codes;                    // by row
  std::vector<Feature> values = {Feature()};  // by code
  std::unordered_map<double, Code> code_of_number;
  std::map<std::string, Code> code_of_text;
};

struct Row {
  static constexpr int kPassed = -1;

  std::int64_t position = 0;  // a candidate's number, or a line's
  int outcome = kPassed;      // otherwise the caller's number for a kind of failure
  std::uint32_t task = 0;
  std::uint32_t device = 0;  // 0 if unknown
};

struct TaskSamples {
  std::string name;
  std::vector<std::uint32_t> rows;  // indices into all rows
  std::vector<Column> columns;
  std::unordered_map<std::string, std::size_t> column_of_name;
};

// The candidates of one input with what is known of each, in the order in which they ran.
class Samples {
 public:
  static constexpr std::size_t kMaxCells = 48'000'000;
  static constexpr std::string_view kFullNote =
      "There are too many configs to compare; rules cover only the earlier ones.";

  // `unit` says what positions count: "candidate", "line".
  explicit Samples(std::string unit) : unit_(std::move(unit)) {}

  struct Origin {
    std::string_view task_key;
    std::string_view task_name;
    std::string_view device;
  };
  void add(std::int64_t position, int outcome, const Origin& origin, const Features& features);

  // Replaces each kind of failure by `outcomes[kind]`.
  void renumber(const std::vector<int>& outcomes);

  const std::string& unit() const { return unit_; }
  const std::vector<Row>& rows() const { return rows_; }
  const std::vector<TaskSamples>& tasks() const { return tasks_; }
  const std::vector<std::string>& devices() const { return devices_; }
  bool is_full() const { return cells_ >= kMaxCells; }

 private:
  Column& column_for(const Feature& feature, std::size_t usual_index, TaskSamples& task);
  Column::Code code_for(const Feature& feature, Column& column);

  std::string unit_;
  std::vector<Row> rows_;
  std::vector<TaskSamples> tasks_;
  std::unordered_map<std::size_t, std::uint32_t> task_of_hash_;
  std::vector<std::string> devices_ = {""};
  std::map<std::string, std::uint32_t, std::less<>> device_of_name_ = {{"", 0}};
  std::size_t cells_ = 0;  // estimated memory use, in units of one Code
};

}  // namespace tvtriage
