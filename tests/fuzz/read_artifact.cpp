// libFuzzer's entry to the readers of objects and kernels. `scripts/fuzz` builds and runs it.
#include <cstdint>
#include <cstdlib>

#include "base/error.h"
#include "report/inspection_report.h"
#include "triage/inspection/proofs.h"

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tvtriage;
  static const Device device = device_named("apple-a14");
  Artifact artifact;
  try {
    artifact = read_artifact({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {
    return 0;  // a refusal
  }
  std::vector<Finding> findings;
  for (const Diagnosis& fault : faults_of(artifact, device, Catalogue::builtin()))
    findings.push_back({fault});
  const std::string text = inspection_text("input", artifact, findings, Style()) +
                           dump_json(inspection_json(artifact, findings));
  if (text.find_first_of("\x1b\r\a") != std::string::npos) std::abort();
  return 0;
}
