#include "triage/inspection/kernel_resources.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "base/text.h"
#include "bundle/digest.h"
#include "bundle/log_lines.h"
#include "triage/inspection/linkage.h"
#include "triage/inspection/outline.h"
#include "triage/logs/line_prefixes.h"

namespace tvtriage {
namespace {

std::vector<Kernel> measured_kernels(const Json& kernel_resources) {
  std::vector<Kernel> kernels;
  for (const Json& row : member(kernel_resources, "kernels")) {
    if (!row.is_array() || row.size() < 7) continue;
    kernels.push_back({plain_text(row[0]),
                       Language::kUnknown,
                       amount_of(row[1]),
                       amount_of(row[2]),
                       amount_of(row[3]),
                       {amount_of(row[4]), amount_of(row[5]), amount_of(row[6])}});
  }
  return kernels;
}

bool is_kernel_language(const fs::path& name) {
  const fs::path extension = name.extension();
  return extension == ".cu" || extension == ".cl" || extension == ".metal" || extension == ".wgsl";
}

std::string linkage_of(const Task& task, const Artifact& artifact) {
  std::string facts;
  if (const LinkageRules* rules = linkage_rules_for(task, artifact)) {
    facts = fmt::format("{} {}", rules->lacks_entry(artifact),
                        fmt::join(rules->unprovided_symbols(artifact), " "));
  }
  for (const ObjectFile& object : artifact.objects)
    facts += fmt::format(" {} {}", object.machine, name_of(object.format));
  return sha256(facts).substr(0, 8);
}

}  // namespace

std::vector<Kernel> kernels_of(const Bundle& bundle, const Task& task, const Candidate& candidate) {
  const FileRoles& roles = roles_of(task);
  std::vector<Kernel> kernels;
  for (const std::string& name : roles.names_with(FileRole::kDeviceSource, candidate.files)) {
    const FileRef& file = candidate.files.at(name);
    if (!is_kernel_language(name) || file.size > kMaxSourceSize) continue;
    for (Kernel& kernel : kernels_in(bundle.read(file))) kernels.push_back(std::move(kernel));
  }
  if (kernels.empty() && candidate.kernel_resources.contains("kernels"))
    return measured_kernels(candidate.kernel_resources);
  add_launches(candidate.launches, kernels);
  return kernels;
}

std::optional<Artifact> built_artifact_of(const Bundle& bundle, const Candidate& candidate) {
  const std::optional<std::string> name = artifact_of(candidate);
  if (!name) return artifact_from_outline(member(candidate.kernel_resources, "outline"));
  const std::string bytes = bundle.read(candidate.files, *name);
  try {
    return read_artifact(bytes);
  } catch (const Error&) {
    return std::nullopt;  // a custom `f_export` may write anything
  }
}

Failure failure_of(const Bundle& bundle, const Task& task, std::optional<Step> step,
                   const ProcessEnd& worker, const Files& files) {
  Failure failure{.step = step,
                  .error = bundle.read(files, file_name::kError),
                  .ending = worker,
                  .stack = bundle.read(files, file_name::kStack),
                  .context = context_of(task, step)};
  if (step == Step::kCostModel) return failure;
  failure.output =
      bundle.read(files, step == Step::kBuild ? file_name::kBuildOutput : file_name::kRunOutput);
  for (const std::string& name : names_under(files, file_name::kLogFolder)) {
    const std::string log = bundle.read(files, name);
    for (std::string_view line : split_lines(log)) {
      if (starts_with_any(line, {kSharedLine, kForeignLine})) continue;
      strip_line_prefixes(line);
      (failure.device_log += line) += '\n';
    }
  }
  return failure;
}

Json measure_resources(const Bundle& bundle, const Task& task, const Candidate& candidate) {
  Json kernel_resources = {{"reader", kResourcesVersion}};
  if (candidate.kernel_resources.contains("outline"))
    kernel_resources["outline"] = candidate.kernel_resources["outline"];
  for (const Kernel& kernel : kernels_of(bundle, task, candidate)) {
    kernel_resources["kernels"].push_back({kernel.name, or_null(kernel.static_shared_bytes),
                                           or_null(kernel.dynamic_shared_bytes),
                                           or_null(kernel.threads), or_null(kernel.grid[0]),
                                           or_null(kernel.grid[1]), or_null(kernel.grid[2])});
  }
  if (candidate.outcome != Outcome::kFailed) return kernel_resources;
  if (const std::optional<Artifact> artifact = built_artifact_of(bundle, candidate))
    kernel_resources["linkage"] = linkage_of(task, *artifact);
  return kernel_resources;
}

}  // namespace tvtriage
