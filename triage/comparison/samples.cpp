#include "triage/comparison/samples.h"

#include <limits>

#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::size_t kMaxTextLength = 100;
// Estimated memory use, in the units of `cells_`.
constexpr std::size_t kRowCost = 50;
constexpr std::size_t kValueCost = 80;
constexpr std::size_t kColumnCost = 300;

}  // namespace

Column& Samples::column_for(const Feature& feature, std::size_t usual_index, TaskSamples& task) {
  if (usual_index < task.columns.size() && task.columns[usual_index].name == feature.name)
    return task.columns[usual_index];
  const auto [found, is_new] = task.column_of_name.emplace(feature.name, task.columns.size());
  if (is_new) {
    task.columns.push_back({feature.name, std::vector<Column::Code>(task.rows.size())});
    cells_ += kColumnCost + feature.name.size() + task.rows.size();
  }
  return task.columns[found->second];
}

Column::Code Samples::code_for(const Feature& feature, Column& column) {
  if (column.values.size() == std::numeric_limits<Column::Code>::max()) return Column::kAbsent;
  const std::string text = feature.text.empty() ? "" : clip(feature.text, kMaxTextLength);
  Column::Code& code =
      text.empty() ? column.code_of_number[feature.number] : column.code_of_text[text];
  if (code == Column::kAbsent) {
    code = static_cast<Column::Code>(column.values.size());
    column.values.push_back({"", feature.number, text});
    cells_ += kValueCost;
  }
  return code;
}

void Samples::add(std::int64_t position, int outcome, const Origin& origin,
                  const Features& features) {
  if (is_full()) return;
  const auto [task_index, is_new_task] =
      task_of_hash_.emplace(std::hash<std::string_view>()(origin.task_key), tasks_.size());
  if (is_new_task) {
    tasks_.push_back({clip(origin.task_name, kMaxTextLength)});
    cells_ += kColumnCost;
  }
  auto device = device_of_name_.find(origin.device);
  if (device == device_of_name_.end()) {
    device = device_of_name_.emplace(origin.device, devices_.size()).first;
    devices_.emplace_back(origin.device);
  }
  TaskSamples& task = tasks_[task_index->second];
  task.rows.push_back(static_cast<std::uint32_t>(rows_.size()));
  rows_.push_back({position, outcome, task_index->second, device->second});
  for (Column& column : task.columns) column.codes.push_back(Column::kAbsent);
  cells_ += kRowCost + task.columns.size();
  for (std::size_t index = 0; index < features.size() && !is_full(); ++index) {
    Column& column = column_for(features[index], index, task);
    column.codes.back() = code_for(features[index], column);
  }
}

void Samples::renumber(const std::vector<int>& outcomes) {
  for (Row& row : rows_) {
    if (row.outcome != Row::kPassed) row.outcome = outcomes.at(row.outcome);
  }
}

}  // namespace tvtriage
