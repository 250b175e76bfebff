#pragma once

#include <optional>
#include <vector>

#include "triage/inspection/artifact.h"
#include "triage/inspection/device.h"
#include "triage/matching/diagnosis.h"

// Faults that inspecting an artifact or kernel proves, without any error message.
namespace tvtriage {

// A kernel's need that is over the device's limit.
struct Excess {
  enum class Resource {
    kSharedBytes,
    kStaticSharedBytes,
    kSharedWithoutOptIn,
    kThreads,
    kGridY,
    kGridZ
  };

  Resource resource;
  std::string kernel;
  std::int64_t requested = 0;
  Limit limit;
};

// CUDA gives a block more shared memory than this only if the launch opts in, which tuners do once
// the dynamic part alone reaches it.
constexpr std::int64_t kCudaDefaultSharedBytes = 49152;

// The most that any of the kernels is known to need.
Amount largest_need(const std::vector<Kernel>& kernels, Excess::Resource resource);
std::vector<Excess> excesses_of(const std::vector<Kernel>& kernels, const Device& device);
Diagnosis diagnosis_of(const Excess& excess, const Catalogue& catalogue);

// Compares the objects with each other, and with the machine and object format of `loader` where
// known. `loader.name` is quoted in the evidence as the source of that knowledge.
std::optional<Diagnosis> wrong_machine(const Artifact& artifact, const Device& loader,
                                       const Catalogue& catalogue);

// Every fault that the artifact alone proves. `device` may be empty.
std::vector<Diagnosis> faults_of(const Artifact& artifact, const Device& device,
                                 const Catalogue& catalogue);

// The resource and the limit that a diagnosis says were exceeded, if it gives them.
struct ExceededLimit {
  bool is_shared_memory = false;  // if not, it is the threads of a block
  double value = 0;
};
std::optional<ExceededLimit> exceeded_limit(const Diagnosis& diagnosis);

// The finding for a target that claims more than the device has.
std::optional<Diagnosis> overstated_target(const Target& target, const Device& device,
                                           const Catalogue& catalogue);

}  // namespace tvtriage
