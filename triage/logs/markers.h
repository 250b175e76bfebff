#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

// The words by which a line of a log is recognised, wherever in it they stand.
namespace tvtriage {

enum class Marker {
  kNumberedResult,  // AutoTVM and auto_scheduler: "No: 3  GFLOPS: ..."
  kProgress,        // AutoTVM
  kBatch,           // auto_scheduler
  kTrial,           // MetaSchedule's task log
  kSentToBuilder,   // MetaSchedule's scheduler log
  kBuildErrors,     // the same
  kLoad,            // an RPC server
  kTotalCost,       // follows the error in a MeasureResult
  kConfig,          // follows AutoTVM's error
  kModule,          // follows MetaSchedule's error
  // The rest are signs of an error, and divide nothing.
  kTraceback,
  kFrame,
  kException,
};

struct Markers {
  std::optional<Marker> divider;  // the first one
  std::size_t begin = 0;          // of the divider
  std::size_t end = 0;
  unsigned signs = 0;  // a bit for each sign of an error before it

  bool has(Marker sign) const { return (signs >> static_cast<unsigned>(sign) & 1U) != 0; }
};

Markers find_markers(std::string_view text, std::size_t from);

}  // namespace tvtriage
