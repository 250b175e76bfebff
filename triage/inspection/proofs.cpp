#include "triage/inspection/proofs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "triage/inspection/linkage.h"

namespace tvtriage {
namespace {

using Resource = Excess::Resource;

Amount need_of(const Kernel& kernel, Resource resource) {
  switch (resource) {
    case Resource::kSharedBytes:  // if one part is unknown, the other is a lower bound
      return std::max(
          {kernel.shared_bytes(), kernel.static_shared_bytes, kernel.dynamic_shared_bytes});
    case Resource::kStaticSharedBytes:
      return kernel.static_shared_bytes;
    case Resource::kSharedWithoutOptIn:
      return kernel.dynamic_shared_bytes > 0 &&
                     kernel.dynamic_shared_bytes < kCudaDefaultSharedBytes &&
                     kernel.static_shared_bytes <= kCudaDefaultSharedBytes
                 ? kernel.shared_bytes()
                 : std::nullopt;
    case Resource::kThreads:
      return kernel.threads;
    default:
      return kernel.grid[resource == Resource::kGridY ? 1 : 2];
  }
}

const Kernel& neediest(const std::vector<Kernel>& kernels, Resource resource) {
  return *std::max_element(kernels.begin(), kernels.end(), [&](const Kernel& a, const Kernel& b) {
    return need_of(a, resource) < need_of(b, resource);
  });
}

// A 64-bit system may also run 32-bit code of its family.
bool may_load(std::string_view device, const ObjectFile& object) {
  return object.machine == device || (device == "AArch64" && object.machine == "32-bit Arm") ||
         (device == "x86-64" && object.machine == "x86");
}

}  // namespace

Amount largest_need(const std::vector<Kernel>& kernels, Resource resource) {
  return kernels.empty() ? std::nullopt : need_of(neediest(kernels, resource), resource);
}

std::vector<Excess> excesses_of(const std::vector<Kernel>& kernels, const Device& device) {
  std::vector<Excess> excesses;
  const auto check = [&](Resource resource, const std::optional<Limit>& limit) {
    const Amount need = largest_need(kernels, resource);
    if (limit && need > limit->value)
      excesses.push_back({resource, neediest(kernels, resource).name, *need, *limit});
  };
  check(Resource::kStaticSharedBytes, device.static_shared_bytes);
  check(Resource::kSharedBytes, device.shared_bytes);
  if (device.static_shared_bytes) {  // which only CUDA has
    check(Resource::kSharedWithoutOptIn,
          Limit{kCudaDefaultSharedBytes, "CUDA's, for a launch that does not opt in to more"});
  }
  check(Resource::kThreads, device.threads);
  check(Resource::kGridY, device.grid_y_and_z);
  check(Resource::kGridZ, device.grid_y_and_z);
  return excesses;
}

Diagnosis diagnosis_of(const Excess& excess, const Catalogue& catalogue) {
  Json facts = {{"requested", excess.requested},
                {"limit", excess.limit.value},
                {"limit_source", excess.limit.source},
                {"kernel", excess.kernel}};
  const auto evidence = [&](std::string where, std::string_view unit) {
    return Evidence{std::move(where),
                    fmt::format("{} needs {} {}; the limit is {} ({})", clip(excess.kernel, 200),
                                with_commas(excess.requested), unit,
                                with_commas(excess.limit.value), excess.limit.source)};
  };
  if (excess.resource <= Resource::kSharedWithoutOptIn) {
    facts["resource"] = "shared memory";
    return proven(
        catalogue,
        excess.resource == Resource::kSharedWithoutOptIn ? proof::kNoOptIn : proof::kSharedMemory,
        facts, evidence("source", "bytes of shared memory"));
  }
  if (excess.resource == Resource::kThreads) {
    return proven(catalogue, proof::kThreads, facts, evidence("launch", "threads in a block"));
  }
  const std::string axis = excess.resource == Resource::kGridY ? "blockIdx.y" : "blockIdx.z";
  facts["axis"] = axis;
  return proven(catalogue, proof::kGrid, facts, evidence("launch", "blocks on " + axis));
}

std::optional<Diagnosis> wrong_machine(const Artifact& artifact, const Device& loader,
                                       const Catalogue& catalogue) {
  const std::vector<ObjectFile>& objects = artifact.objects;
  const auto fault = [&](const ObjectFile& object, const std::string& text,
                         std::string_view shown = proof::kMachine) {
    Json facts = {{"machine", object.machine}};
    if (const std::optional<int> number = machine_number(object.machine);
        object.e_machine || number) {
      facts["e_machine"] = object.e_machine ? *object.e_machine : *number;
    }
    return proven(catalogue, shown, facts, {"artifact", text});
  };
  const std::vector<std::string> machines = artifact.machines();
  // Members with one name are the slices of a fat file.
  const auto is_odd = [&](const ObjectFile& object) {
    return std::none_of(objects.begin(), objects.end(), [&](const ObjectFile& slice) {
      return slice.name == object.name && slice.machine == machines.front();
    });
  };
  if (const auto odd = machines.size() < 2 ? objects.end()
                                           : std::find_if(objects.begin(), objects.end(), is_odd);
      odd != objects.end()) {
    return fault(*odd, fmt::format("{} is for {} and {} for {}", odd->name, odd->machine,
                                   objects.front().name, machines.front()));
  }
  if (objects.empty()) return std::nullopt;
  const auto loads = [&](const ObjectFile& object) { return may_load(loader.machine, object); };
  if (!loader.machine.empty() && std::none_of(objects.begin(), objects.end(), loads)) {
    return fault(objects.front(),
                 fmt::format("it is for {}; the device is {} ({})", fmt::join(machines, " and "),
                             loader.machine, loader.name));
  }
  if (!loader.object_format || loader.object_format == objects.front().format) return std::nullopt;
  return fault(objects.front(),
               fmt::format("it is {}; the device loads {} ({})", name_of(objects.front().format),
                           name_of(*loader.object_format), loader.name),
               proof::kObjectFormat);
}

std::vector<Diagnosis> faults_of(const Artifact& artifact, const Device& device,
                                 const Catalogue& catalogue) {
  constexpr std::size_t kMaxSymbols = 5;
  std::vector<Diagnosis> faults;
  if (auto fault = wrong_machine(artifact, device, catalogue)) faults.push_back(std::move(*fault));
  if (const auto* rules = code_of<LinkageRules>(default_tuner())) {
    if (rules->lacks_entry(artifact)) faults.push_back(rules->missing_entry(artifact, catalogue));
    const std::vector<std::string> symbols = rules->unprovided_symbols(artifact);
    for (const auto& symbol : std::span(symbols).first(std::min(symbols.size(), kMaxSymbols)))
      faults.push_back(rules->unprovided_symbol(symbol, catalogue));
  }
  for (const Excess& excess : excesses_of(artifact.kernels, device))
    faults.push_back(diagnosis_of(excess, catalogue));
  return faults;
}

std::optional<ExceededLimit> exceeded_limit(const Diagnosis& diagnosis) {
  const Json& facts = diagnosis.facts;
  const bool is_memory = text_member(facts, "resource") == "shared memory";
  const bool is_threads = diagnosis.cause->has(Trait::kThreadLimit) && !facts.contains("axis");
  if (!member(facts, "limit").is_number() || (!is_memory && !is_threads)) return std::nullopt;
  return ExceededLimit{is_memory, facts["limit"]};
}

std::optional<Diagnosis> overstated_target(const Target& target, const Device& device,
                                           const Catalogue& catalogue) {
  Json corrected = target.json();
  Json facts = Json::object();
  std::vector<std::string> claims;
  const auto check = [&](const char* key, const std::optional<Limit>& limit) {
    if (!limit || target.limit(key) <= limit->value) return;
    corrected[key] = limit->value;
    if (claims.empty())
      facts = {{"attribute", key},
               {"requested", target.json()[key]},
               {"limit", limit->value},
               {"limit_source", limit->source}};
    claims.push_back(fmt::format("{} is {}; the device has {} ({})", key,
                                 dump_json(target.json()[key]), limit->value, limit->source));
  };
  check("max_shared_memory_per_block", device.shared_bytes);
  check("max_threads_per_block", device.threads);
  check("max_num_threads", device.threads);
  if (claims.empty()) return std::nullopt;
  facts["corrected_target"] = dump_json(corrected);
  Diagnosis diagnosis =
      proven(catalogue, proof::kOverstatedTarget, facts, {"target", claims.front()});
  for (const std::string& claim : std::span(claims).subspan(1))
    diagnosis.evidence.push_back({"target", claim});
  return diagnosis;
}

}  // namespace tvtriage
