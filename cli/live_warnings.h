#pragma once

#include <set>
#include <string>

#include "capture/recording.h"
#include "cli/commands.h"
#include "triage/diagnosis/early_warning.h"

namespace tvtriage::cli {

// What capture says while the run goes on. It must outlive the recording.
class LiveWarnings {
 public:
  LiveWarnings(const CaptureRequest& request, const Catalogue& catalogue)
      : request_(request), catalogue_(catalogue), early_warning_(catalogue, request.device) {}

  void listen_to(RecordingOptions& recording);

 private:
  bool check_batch(const Bundle& bundle, const std::vector<std::int64_t>& numbers);
  bool report_stall(const Bundle& bundle, const Run& run);
  // `extra` holds further keys for the JSON form.
  void print_warning(std::string_view what, const Finding& finding, const Json& extra,
                     std::string_view stack = "") const;

  const CaptureRequest& request_;
  const Catalogue& catalogue_;
  EarlyWarning early_warning_;
  std::set<std::string> stalls_reported_;  // by cause and situation
};

}  // namespace tvtriage::cli
