// Whatever a .tvt or a .zip holds, reading it, whole or salvaged, gives a report or an Error.
#include "base/error.h"
#include "report/bug_report.h"
#include "report/findings_report.h"
#include "triage/diagnosis/bundle_triage.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tvtriage;
  static const TempDir folder;
  Bundle::salvage_from_now_on(folder.path() / "salvaged");
  for (const char* name : {"whole", "salvaged"}) {
    write_file(folder.path() / name, {reinterpret_cast<const char*>(data), size});
    try {
      const Bundle bundle = Bundle::open(folder.path() / name);
      const Triage triage = triage_bundle(bundle, Catalogue::builtin(), std::nullopt);
      triage_text(triage, name, Style());
      bug_report(triage, &bundle, [](std::string_view text) { return std::string(text); });
      break;
    } catch (const Damaged&) {
      continue;
    } catch (const Error&) {
      break;
    }
  }
  return 0;
}
