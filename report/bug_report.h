#pragma once

#include <functional>

#include "bundle/bundle.h"
#include "triage/diagnosis/triage_builder.h"

// Markdown for people who do not have the bundle, or do not have tvtriage.
namespace tvtriage {

// The name of a reduced script, in a zip and by default.
constexpr std::string_view kReducedScript = "test_bug.py";

// Every piece of a run's own text passes through it, whole, before it is cut or quoted.
using TextFilter = std::function<std::string(std::string_view)>;

// Under 30,000 characters. `bundle` is null for logs.
std::string bug_report(const Triage& triage, const Bundle* bundle, const TextFilter& filter);

// The report, and what the zip holds. `has_script` says whether that includes reproduce.py.
std::string zip_readme(const Triage& triage, const Bundle* bundle,
                       const std::vector<std::string>& left_out, bool is_redacted,
                       bool has_script = false);

}  // namespace tvtriage
