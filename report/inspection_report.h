#pragma once

#include <string>
#include <vector>

#include "report/layout.h"
#include "triage/diagnosis/findings.h"
#include "triage/inspection/artifact.h"

namespace tvtriage {

std::string kernels_text(const std::vector<Kernel>& kernels);
Json kernels_json(const std::vector<Kernel>& kernels);

std::string inspection_text(std::string_view name, const Artifact& artifact,
                            const std::vector<Finding>& findings, Style style);
Json inspection_json(const Artifact& artifact, const std::vector<Finding>& findings);

}  // namespace tvtriage
