#include "replay/sampling.h"

#include "base/text.h"
#include "triage/inspection/proofs.h"

namespace tvtriage {
namespace {

constexpr int kSamplesAgainstLimits = 16;

std::vector<Kernel> kernels_of(const Program& program) {
  std::vector<Kernel> kernels;
  for (const auto& [name, source] : program.sources) {
    for (Kernel& kernel : kernels_in(source)) kernels.push_back(std::move(kernel));
  }
  add_launches(program.launches, kernels);
  return kernels;
}

}  // namespace

Program neediest_sample(PythonChild& child, const Device& limits, double seconds,
                        Attempt& attempt) {
  const int count = limits.shared_bytes || limits.threads ? kSamplesAgainstLimits : 1;
  std::optional<Program> neediest;
  Amount most;
  for (int index = 0; index < count; ++index) {
    std::optional<Program> program = child.ask("stage", Deadline(seconds)).program;
    if (!program) throw NotRun("the adapter's `build` gave no program");
    const std::vector<Kernel> kernels = kernels_of(*program);
    if (const std::vector<Excess> excesses = excesses_of(kernels, limits); !excesses.empty()) {
      const Excess& first = excesses.front();
      throw StepFailed("{} needs {} {}, and the target allows it {}", first.kernel, first.requested,
                       first.resource == Excess::Resource::kThreads ? "threads in a block"
                                                                    : "bytes of shared memory",
                       first.limit.value);
    }
    const Amount need = largest_need(kernels, Excess::Resource::kSharedBytes);
    if (!need && limits.shared_bytes)
      throw NotRun("the shared memory of its kernels cannot be read from their source");
    if (neediest && need <= most) continue;
    neediest = std::move(program);
    most = need;
  }
  if (count > 1) {
    attempt.notes.push_back(
        fmt::format("All {} new candidates keep to the corrected limits.", count));
  }
  return std::move(*neediest);
}

}  // namespace tvtriage
