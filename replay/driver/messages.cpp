#include "replay/driver/messages.h"

namespace tvtriage {

void to_json(Json& json, const DriverJob& job) {
  json = Json::array({job.driver, job.device_index, job.source, job.target, job.arguments,
                      job.launches, job.tensors, job.is_sanitized});
}

void from_json(const Json& json, DriverJob& job) {
  job = {json.at(0), json.at(1),           json.at(2), Target(json.at(3)),
         json.at(4), Launches(json.at(5)), json.at(6), json.at(7)};
}

void to_json(Json& json, const DriverReport& report) {
  json = Json::array({static_cast<const ChildStatus&>(report), report.device, report.build_log,
                      report.kernels, report.nvcc, report.kernel, report.seconds});
}

void from_json(const Json& json, DriverReport& report) {
  report = {json.at(0).get<ChildStatus>(),
            DeviceRecord(json.at(1)),
            json.at(2),
            json.at(3),
            json.at(4),
            json.at(5),
            json.at(6)};
}

}  // namespace tvtriage
