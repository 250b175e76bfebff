#include "export/evidence.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "triage/inspection/kernel_resources.h"
#include "triage/inspection/outline.h"

namespace tvtriage {
namespace {

constexpr std::size_t kLargestOutline = 64 * kKiB;

std::string causes_of(const Triage& triage) {
  std::map<std::string_view, std::int64_t> counts;
  for (const Finding& finding : triage.findings)
    counts[finding.diagnosis.cause->id] += finding.count;
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [cause, count] : counts) parts.push_back(fmt::format("{} ({})", cause, count));
  return parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

void record_resources_for_export(const Bundle& bundle, const Selection& selection,
                                 Records& records) {
  // Keep the outline of one pass per task and device: it shows what the device can load, which can
  // rule a cause out.
  std::set<std::pair<std::int64_t, std::string>> shown_to_load;
  for (Candidate& candidate : records.candidates) {
    if (candidate.outcome == Outcome::kUnfinished) continue;
    if (number_member(candidate.kernel_resources, "reader", 0) != kResourcesVersion)
      candidate.kernel_resources =
          measure_resources(bundle, bundle.task(candidate.task), candidate);
    if (!artifact_of(candidate)) continue;
    const bool is_first_pass = candidate.outcome == Outcome::kPassed &&
                               shown_to_load.emplace(candidate.task, candidate.device.key()).second;
    if (!is_first_pass && !selection.is_example(candidate.number)) continue;
    const std::optional<Artifact> artifact = built_artifact_of(bundle, candidate);
    Json outline = artifact ? outline_of(*artifact) : Json();
    if (artifact && dump_json(outline).size() <= kLargestOutline)
      candidate.kernel_resources["outline"] = std::move(outline);
  }
}

std::string lost_causes(const Triage& original, const Triage& exported) {
  const std::string before = causes_of(original);
  const std::string after = causes_of(exported);
  if (before == after) return "";
  return fmt::format("evidence. The whole run shows {}; this zip alone shows {}", before, after);
}

}  // namespace tvtriage
