#include "replay/doctor.h"

#include <unistd.h>

#include "cli/servers.h"
#include "cli/terminal.h"
#include "report/doctor_report.h"

namespace tvtriage::cli {

int run(const DoctorRequest& request, const Catalogue& catalogue) {
  // A server takes about 8 s to offer itself again after a client that never came.
  constexpr double kWaitSeconds = 10;
  constexpr double kStepSeconds = 20;
  if (request.has_target && request.target.empty()) throw Error("--target is empty");
  const DoctorOptions options{
      .python = {request.python, request.target},
      .servers = servers_of(request, kWaitSeconds),
      .device = request.device,
      .timeout = request.timeout.value_or(kStepSeconds),
      .tuner = request.tuner.empty() ? &default_tuner() : &tuner_named(request.tuner)};
  const Style style = style_of(STDOUT_FILENO);
  const DoctorReport doctor_report = check_set_up(options, catalogue, [&](const DoctorStep& step) {
    if (!request.wants_json()) print(doctor_step_text(step, style));
  });
  if (request.wants_json()) {
    print_json(doctor_json(doctor_report));
  } else {
    print(doctor_text(doctor_report, style));
  }
  return std::all_of(doctor_report.begin(), doctor_report.end(), std::mem_fn(&DoctorStep::ok))
             ? 0
             : kFailed;
}

}  // namespace tvtriage::cli
