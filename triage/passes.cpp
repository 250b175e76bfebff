#include "triage/passes.h"

#include "base/error.h"

namespace tvtriage {
namespace {

using Resource = Excess::Resource;

// Servers under one key count as one device: ports change, and a doubt should favour the passes.
std::string device_key(const Candidate& candidate) {
  return text_member(candidate.device, "type") + " " +
         text_member(candidate.device, "key", text_member(candidate.device, "host"));
}

}  // namespace

std::vector<Kernel> kernels_of(const Bundle& bundle, const Candidate& candidate) {
  std::vector<Kernel> kernels;
  for (const char* name :
       {"source/device.cu", "source/device.cl", "source/device.metal", "source/device.wgsl"}) {
    const auto file = candidate.files.find(name);
    if (file == candidate.files.end() || file->second.size > kMaxSourceSize) continue;
    for (Kernel& kernel : kernels_in(bundle.read(file->second)))
      kernels.push_back(std::move(kernel));
  }
  add_launches(candidate.launches, kernels);
  return kernels;
}

std::optional<Artifact> built_artifact_of(const Bundle& bundle, const Candidate& candidate) {
  const std::optional<std::string> name = artifact_of(candidate);
  if (!name) return std::nullopt;
  const std::string bytes = bundle.read(candidate.files, *name);
  try {
    return read_artifact(bytes);
  } catch (const Error&) {
    return std::nullopt;  // a custom `f_export` may write anything
  }
}

Amount Passes::largest(Resource resource, const Candidate& like) {
  if (!needs_) {
    needs_.emplace();
    peers_([&](const Candidate& peer) {
      if (peer.outcome != Outcome::kPassed) return;
      const std::vector<Kernel> kernels = kernels_of(bundle_, peer);
      const std::string device = device_key(peer);
      for (const Resource each : {Resource::kSharedBytes, Resource::kStaticSharedBytes,
                                  Resource::kThreads, Resource::kGridY, Resource::kGridZ}) {
        Amount& most = (*needs_)[{device, each}];
        most = std::max(most, largest_need(kernels, each));
      }
    });
  }
  return (*needs_)[{device_key(like), resource}];
}

const std::optional<Artifact>& Passes::artifact(const Candidate& like) {
  if (!examples_) {
    examples_.emplace();
    peers_([&](const Candidate& peer) {
      if (peer.outcome == Outcome::kPassed && artifact_of(peer))
        (*examples_)[device_key(peer)].try_emplace(peer.task, peer);
    });
  }
  const std::map<std::int64_t, Candidate>& by_task = (*examples_)[device_key(like)];
  if (by_task.empty()) return artifacts_[0];
  const Candidate& example =
      by_task.contains(like.task) ? by_task.at(like.task) : by_task.begin()->second;
  if (!artifacts_.contains(example.number))
    artifacts_[example.number] = built_artifact_of(bundle_, example);
  return artifacts_[example.number];
}

}  // namespace tvtriage
