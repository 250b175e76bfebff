#include "replay/measurement.h"

#include <algorithm>

namespace tvtriage {
namespace {

constexpr double kMaxZeroFill = 1024.0 * kMiB;

std::uint64_t address_in(const rpc::Value& value) {
  const auto* handle = std::get_if<rpc::Handle>(&value);
  return handle == nullptr ? 0 : handle->address;
}

std::string zeros_for(const rpc::Tensor& tensor) {
  double bits = static_cast<double>(tensor.dtype.bits) * tensor.dtype.lanes;
  for (const std::int64_t extent : tensor.shape) bits *= static_cast<double>(extent);
  if (bits / 8 > kMaxZeroFill) throw NotRun("the server cannot fill an argument of over 1 GiB");
  std::string zeros(static_cast<std::size_t>(std::ceil(bits / 8)), '\0');
  return zeros;
}

}  // namespace

Measurement::Measurement(const Bundle& bundle, const Task& task, const Candidate& candidate)
    : entry_(candidate.entry.empty() ? "main" : candidate.entry),
      evaluator_(member(member(task.settings, "runner"), "evaluator_config")),
      allocations_(number_member(member(task.settings, "runner"), "alloc_repeat", 1)),
      device_{task.device_type, 0} {
  const std::string artifact = artifact_of(candidate).value();
  file_name_ = fs::path(artifact).filename();
  artifact_.data = bundle.read(candidate.files, artifact);
  if (candidate.arguments.empty()) throw NotRun("the bundle does not have its arguments' shapes");
  for (const auto& [dtype, shape] : candidate.arguments) {
    if (std::any_of(shape.begin(), shape.end(), [](std::int64_t extent) { return extent < 0; })) {
      throw NotRun("one of its arguments has no fixed shape");
    }
    try {
      arguments_.emplace_back(rpc::Tensor{0, device_, rpc::DataType::parse(dtype), shape});
    } catch (const Error& error) {
      throw NotRun("{}", error.what());
    }
  }
}

std::vector<double> Measurement::take(rpc::Client& client, StepLimits limits, StepLog& log) {
  log.run(Step::kUpload, limits.set_up, [&](const Deadline& deadline) {
    client.call("tvm.rpc.server.upload", {file_name_, std::move(artifact_)}, deadline);
  });
  log.run(Step::kLoad, limits.set_up, [&](const Deadline& deadline) { load(client, deadline); });
  log.run(Step::kAllocate, limits.set_up,
          [&](const Deadline& deadline) { allocate(client, deadline); });
  log.run(Step::kRun, limits.run, [&](const Deadline& deadline) {
    client.call(function_, arguments_, deadline);
    client.synchronise(device_, deadline);
  });
  std::vector<double> seconds;
  log.run(Step::kTime, limits.run,
          [&](const Deadline& deadline) { seconds = time(client, deadline); });
  try {
    // Servers on phones keep uploads until they are told otherwise.
    client.call("tvm.rpc.server.remove", {file_name_}, Deadline(2));
    client.shut_down(Deadline(2));
  } catch (const Error&) {
    return seconds;  // the kernel has run; a failed clean-up does not change that
  }
  return seconds;
}

void Measurement::load(rpc::Client& client, const Deadline& deadline) {
  module_.address = address_in(client.call("tvm.rpc.server.load_module", {file_name_}, deadline));
  if (module_.address == 0) throw rpc::ProtocolError("load_module returned no module");
  function_.address = address_in(
      client.call("tvm.rpc.server.ModuleGetFunction", {module_, entry_, true}, deadline));
  // TVM's own words, so that both clients' failures get one diagnosis.
  if (function_.address == 0) throw rpc::RemoteError("Module has no function '{}'", entry_);
}

void Measurement::allocate(rpc::Client& client, const Deadline& deadline) {
  std::optional<rpc::Handle> fill =
      client.find_function("tvm.contrib.random.random_fill_for_measure", deadline);
  if (!fill) fill = client.find_function("tvm.contrib.random.random_fill", deadline);
  for (rpc::Value& argument : arguments_) {
    auto& tensor = std::get<rpc::Tensor>(argument);
    client.allocate(tensor, deadline);
    if (fill) {
      client.call(*fill, {tensor}, deadline);
    } else {
      client.copy_to(tensor, zeros_for(tensor), deadline);
    }
  }
}

// With the run's own counts, so that a kernel too slow for the run's limit is so here too.
std::vector<double> Measurement::time(rpc::Client& client, const Deadline& deadline) {
  const auto setting = [&](std::string_view name, double fallback) {
    return static_cast<std::int64_t>(
        std::clamp(number_member(evaluator_, name, fallback), 0.0, 1e9));
  };
  const std::int64_t repeats =
      setting("repeat", 1) * static_cast<std::int64_t>(std::clamp(allocations_, 1.0, 1e6));
  const std::int64_t zero_time_iterations = 100;
  const std::int64_t cooldown_milliseconds = 0;
  const std::int64_t repeats_to_cooldown = 1;
  const std::int64_t cache_flush_bytes = 0;
  const bool flush = member(evaluator_, "enable_cpu_cache_flush") == true;
  const rpc::Handle evaluator{address_in(
      client.call("runtime.RPCTimeEvaluator",
                  {module_, entry_, std::int64_t{device_.type}, std::int64_t{device_.id},
                   setting("number", 3), repeats, setting("min_repeat_ms", 100),
                   zero_time_iterations, cooldown_milliseconds, repeats_to_cooldown,
                   cache_flush_bytes, std::string(flush ? "cache_flush_cpu_non_first_arg" : "")},
                  deadline))};
  if (evaluator.address == 0) throw rpc::ProtocolError("the server returned no time evaluator");
  const rpc::Value result = client.call(evaluator, arguments_, deadline);
  const auto* bytes = std::get_if<rpc::Bytes>(&result);
  if (bytes == nullptr) throw rpc::ProtocolError("the time evaluator returned no times");
  std::vector<double> seconds;
  for (rpc::Reader reader(bytes->data); !reader.at_end();) seconds.push_back(reader.real());
  return seconds;
}

}  // namespace tvtriage
