#pragma once

#include <string>
#include <string_view>

#include "report/layout.h"
#include "triage/diagnosis/triage_builder.h"

namespace tvtriage {

// " (a fault of the set-up; the likely cause)". Empty for a certain fault of some candidates.
std::string qualifiers_text(const Finding& finding);
Json findings_json(const std::vector<Finding>& findings);
Json counts_json(const Counts& counts);
// The first finding's title, or a sentence on why there is no finding.
std::string verdict_text(const Triage& triage);
// "Status: inconclusive. 2 candidates did not finish."
std::string status_text(const Triage& triage);
// The sentence for a finding that is safe to ignore.
constexpr std::string_view kSafeToIgnore =
    "It is rare, in a task that otherwise passes, so it is safe to ignore: the search goes on "
    "without these candidates.";
// "9 candidates, 3 passed, 6 failed".
std::string counts_text(const Triage& triage);
Json triage_json(const Triage& triage);

// The rows that say what a diagnosis is, why, and what to do.
std::string diagnosis_text(const Diagnosis& diagnosis);
// Whether it has been tried, in words that lead to its lines.
std::string_view fix_status(const Fix& fix);
std::string script_text(const std::vector<std::string>& lines);
std::string fix_text(const Fix& fix);
std::string finding_text(const Finding& finding, Style style);

enum class Length { kOneScreen, kAll };
// `input` heads the report, and is the path in suggested commands.
std::string triage_text(const Triage& triage, std::string_view input, Style style,
                        Length length = Length::kOneScreen);

}  // namespace tvtriage
