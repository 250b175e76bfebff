#include "capture/crash_probe.h"

#include "base/process.h"
#include "base/text.h"
#include "bundle/blobs.h"

namespace tvtriage {
namespace {

constexpr double kProbeSeconds = 180;

}  // namespace

void probe_cost_model_crash(const Spool& spool, const fs::path& batch,
                            const std::function<bool()>& stop_requested) {
  const Json saved = parse_json(read_file(batch, kMaxFileSize));
  const TempDir scratch;
  ContainedProcess probe(
      {.words = {text_member(saved, "python"), "-m", text_member(saved, "probe"), batch},
       .variables = spool.variables()},
      scratch);
  for (const Deadline deadline(kProbeSeconds); !deadline.passed();) {
    if (stop_requested()) throw Error("the search was interrupted");
    const std::optional<ExitStatus> status = probe.wait(Deadline(0.1));
    if (!status) continue;
    if (status->ok()) return;
    const std::string output = probe.output();
    const std::vector<std::string_view> lines = split_lines(trim(output));
    throw Error("the search failed: {}", lines.empty() ? "no output" : clip(lines.back(), 200));
  }
  throw Error("the search took over {} s", kProbeSeconds);
}

}  // namespace tvtriage
