// Logs in each tuner's format around a given error message, and ways to look at their triage.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

#include "support.h"
#include "triage/logs/log_triage.h"

namespace tvtriage {

inline Triage triage_of_log(std::string_view log) {
  static const KeywordFinder finder(Catalogue::builtin());
  return triage_log(log, Catalogue::builtin(), finder);
}

// "cause count" for each finding.
inline std::vector<std::string> causes_in(std::string_view log) {
  std::vector<std::string> causes;
  for (const Finding& finding : triage_of_log(log).findings) {
    causes.push_back(fmt::format("{} {}", finding.diagnosis.cause->id, finding.count));
  }
  return causes;
}

inline std::string counts_in(std::string_view log) {
  const Counts counts = triage_of_log(log).counts;
  return fmt::format("{} passed, {} failed, {} unreported", counts.passed(), counts.failed,
                     counts.unreported);
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

inline std::string traceback(std::string_view exception, std::string_view function = "measure") {
  return fmt::format(
      "Traceback (most recent call last):\n"
      "  File \"/home/dev/project/tune.py\", line 41, in <module>\n"
      "    results = [check(task, 'Segmentation fault') for task in tasks]\n"
      "  File \"/home/dev/project/kernels/runner.py\", line 208, in {}\n"
      "    costs = evaluator(*arguments).results\n"
      "  File \"/home/dev/env/lib/python3.9/site-packages/tvm/_ffi/base.py\", line 481, in call\n"
      "    raise py_err\n"
      "{}\n",
      function, exception);
}

inline std::string autotvm_pass(int number) {
  return fmt::format(
      "No: {}\tGFLOPS: 12.50/12.50\tresult: MeasureResult(costs=(0.0021,), error_no=0, "
      "all_cost=1.3, timestamp=1600000000.1)\t[('tile', [-1, 4])],None,{}\n",
      number, number + 40);
}

// Up to TVM 0.8.
inline std::string autotvm_one_line(int number, std::string_view repr, int error_number) {
  return fmt::format(
      "DEBUG:autotvm:No: {}\tGFLOPS: 0.00/0.00\tresult: MeasureResult(costs=({},), error_no={}, "
      "all_cost=2.5, timestamp=1600000001.7)\t[('tile', [-1, 8])],None,7\n",
      number, repr, error_number);
}

inline std::string autotvm_failure(int number, std::string_view error) {
  return fmt::format("No: {}\tGFLOPS: 0.00/0.00\tresult: {}\t[('tile', [-1, 2])],None,3\n", number,
                     error);
}

inline std::string auto_scheduler_failure(int number, std::string_view type,
                                          std::string_view error) {
  return fmt::format(
      "{0}\nNo: {1}\tGFLOPS: 0.00 / 0.00\tresults: MeasureResult(error_type:{2}, error_msg:{3}"
      ", all_cost:0.61, Tstamp:1700000000.25)\n{0}\nPlaceholder: a, b\nparallel i (0,8)\n",
      std::string(50, '='), number, type, error);
}

inline std::string meta_schedule_line(int trial, std::string_view outcome) {
  return fmt::format(
      "2025-01-09 10:00:02 [INFO] [task_scheduler.cc:131] [Task #0: main] Trial #{}: {}\n", trial,
      outcome);
}

inline std::string meta_schedule_pass(int trial) {
  return meta_schedule_line(trial, "GFLOPs: 8.1200. Time: 64.5 us. Best GFLOPs: 8.1200");
}

inline std::string meta_schedule_failure(int trial, std::string_view error) {
  return meta_schedule_line(trial, "Error in running:") +
         fmt::format(
             "LocalRunner: An exception occurred\n{}\n"
             "# from tvm.script import ir as I\n\n@I.ir_module\nclass Module:\n"
             "    @T.prim_func\n    def main(a: T.Buffer((8,), \"float32\")):\n"
             "        assert a[0] > 0, \"Cannot allocate memory\"\n"
             "b0 = sch.get_block(name=\"root\", func_name=\"main\")\n",
             error);
}

}  // namespace tvtriage
