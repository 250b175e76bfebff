#include "triage/diagnosis/passing_baseline.h"

#include "triage/inspection/kernel_resources.h"

namespace tvtriage {
namespace {

using Resource = Excess::Resource;

// The first passes of a task keep their artifacts under --max-size and in an export.
constexpr std::size_t kFirstLoads = 3;

// Servers with one tracker key count as one device, because their ports change.
std::string device_key(const DeviceRecord& device) {
  return device.type() + " " + (device.key().empty() ? device.host() : device.key());
}

}  // namespace

bool PassingBaseline::add(const CandidateSummary& pass) {
  // A plain script's candidate passes even if the script only uploaded it.
  const Step reached = pass.step.value_or(Step::kRun);
  OfDevice& device = devices_[device_key(*pass.device)];
  bool matters = false;
  if (reached >= Step::kLoad) {
    std::set<std::int64_t>& loaded = device.loaded[pass.task];
    loaded.insert(loaded.end(), pass.number);
    matters = loaded.size() <= kFirstLoads;
    if (matters) device.artifacts.clear();
  }
  if (reached < Step::kRun || pass.kernels.empty()) return matters;
  for (const Resource each : {Resource::kSharedBytes, Resource::kStaticSharedBytes,
                              Resource::kThreads, Resource::kGridY, Resource::kGridZ}) {
    const Amount need = largest_need(pass.kernels, each);
    if (need <= device.needs[each]) continue;
    device.needs[each] = need;
    matters = true;
  }
  return matters;
}

Amount PassingBaseline::largest(Resource resource, const Candidate& like) {
  return devices_[device_key(like.device)].needs[resource];
}

std::optional<Artifact> PassingBaseline::first_artifact(std::set<std::int64_t>& numbers) const {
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
