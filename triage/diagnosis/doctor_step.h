#pragma once

#include <optional>
#include <string>
#include <vector>

#include "triage/matching/diagnosis.h"

namespace tvtriage {

// One step of `doctor`, which replay takes and report prints.
struct DoctorStep {
  std::string name;
  double seconds = 0;
  std::string detail;
  std::string error;  // whole
  std::optional<Diagnosis> diagnosis;
  bool was_tried = true;
  std::optional<Fix> proposal;  // the target, if the user gave none

  bool ok() const { return !diagnosis; }
};

using DoctorReport = std::vector<DoctorStep>;

}  // namespace tvtriage
