#include "triage/diagnosis/passing_baseline.h"

#include "triage/inspection/kernel_resources.h"

namespace tvtriage {
namespace {

using Resource = Excess::Resource;

// Servers under one key count as one device: ports change, and a doubt should favour the passes.
std::string device_key(const Json& device) {
  return text_member(device, "type") + " " +
         text_member(device, "key", text_member(device, "host"));
}

}  // namespace

// A script's upload passes with whatever step it was seen to reach.
void PassingBaseline::add(const CandidateSummary& pass) {
  const Step reached = pass.step.value_or(Step::kRun);
  OfDevice& device = devices_[device_key(*pass.device)];
  if (reached >= Step::kLoad) device.loaded[pass.task].push_back(pass.number);
  if (reached < Step::kRun || pass.kernels.empty()) return;
  for (const Resource each : {Resource::kSharedBytes, Resource::kStaticSharedBytes,
                              Resource::kThreads, Resource::kGridY, Resource::kGridZ}) {
    Amount& most = device.needs[each];
    most = std::max(most, largest_need(pass.kernels, each));
  }
}

Amount PassingBaseline::largest(Resource resource, const Candidate& like) {
  return devices_[device_key(like.device)].needs[resource];
}

std::optional<Artifact> PassingBaseline::first_artifact(std::vector<std::int64_t>& numbers) const {
  for (const std::int64_t number : numbers) {
    const Candidate pass = bundle_.candidate(number);
    if (artifact_of(pass) || pass.kernel_resources.contains("outline"))
      return built_artifact_of(bundle_, pass);
  }
  numbers.clear();
  return std::nullopt;
}

const std::optional<Artifact>& PassingBaseline::artifact(const Candidate& like) {
  OfDevice& device = devices_[device_key(like.device)];
  const auto [found, is_new] = device.artifacts.try_emplace(like.task);
  if (!is_new) return found->second;
  found->second = first_artifact(device.loaded[like.task]);
  for (auto other = device.loaded.begin(); other != device.loaded.end() && !found->second; ++other)
    found->second = first_artifact(other->second);
  return found->second;
}

}  // namespace tvtriage
