#pragma once

#include <optional>
#include <vector>

#include "triage/inspection/artifact.h"
#include "triage/inspection/device.h"
#include "triage/matching/diagnosis.h"

// The faults that an artifact or a kernel shows by itself, whatever was printed.
namespace tvtriage {

// A kernel's need that is over the device's limit.
struct Excess {
  enum class Resource { kSharedBytes, kStaticSharedBytes, kThreads, kGridY, kGridZ };

  Resource resource;
  std::string kernel;
  std::int64_t requested = 0;
  Limit limit;
};

// A diagnosis that rests on no message.
Diagnosis proven(const Catalogue& catalogue, std::string_view id, Json facts, Evidence evidence);

// The most that any of the kernels is known to need.
Amount largest_need(const std::vector<Kernel>& kernels, Excess::Resource resource);
std::vector<Excess> excesses_of(const std::vector<Kernel>& kernels, const Device& device);
Diagnosis diagnosis_of(const Excess& excess, const Catalogue& catalogue);

// Of `loader`, the machine and object format count, and its name says how they are known. With
// neither, only objects that disagree are a fault.
std::optional<Diagnosis> wrong_machine(const Artifact& artifact, const Device& loader,
                                       const Catalogue& catalogue);
std::optional<Diagnosis> missing_entry(const Artifact& artifact, const Catalogue& catalogue);
Diagnosis unprovided_symbol(const std::string& symbol, const Catalogue& catalogue);

// All that a file shows alone. `device` may be empty.
std::vector<Diagnosis> faults_of(const Artifact& artifact, const Device& device,
                                 const Catalogue& catalogue);

// The finding for a target that claims more than the device has.
std::optional<Diagnosis> overstated_target(const Json& target, const Device& device,
                                           const Catalogue& catalogue);

}  // namespace tvtriage
