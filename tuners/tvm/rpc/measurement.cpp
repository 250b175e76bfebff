#include "tuners/tvm/rpc/measurement.h"

#include <algorithm>

#include "base/text.h"

namespace tvtriage::rpc {
namespace {

std::uint64_t address_in(const Value& value) {
  const auto* handle = std::get_if<Handle>(&value);
  return handle == nullptr ? 0 : handle->address;
}

// As the Python runner does it: the margin repeats the values.
std::string with_margin(std::string bytes) {
  const std::size_t size = bytes.size();
  bytes.resize(size + std::min<std::size_t>(size, kMiB) + 4 * kKiB);
  for (std::size_t at = size; size > 0 && at < bytes.size(); ++at) bytes[at] = bytes[at - size];
  return bytes;
}

Tensor bytes_at(const Tensor& tensor, std::size_t size) {
  return {tensor.data, tensor.device, DataType::parse("uint8"), {static_cast<std::int64_t>(size)}};
}

}  // namespace

void Measurement::require_runnable(const Program& program) {
  if (program.arguments.empty()) throw NotRun("the bundle does not have its arguments' shapes");
  for (const auto& [dtype, shape] : program.arguments) {
    if (std::any_of(shape.begin(), shape.end(), [](std::int64_t extent) { return extent < 0; }))
      throw NotRun("one of its arguments has no fixed shape");
    size_of({dtype});
  }
}

Measurement::Measurement(const Program& program, Client& client)
    : program_(program), client_(client), device_{program.device_type, 0} {
  for (const auto& [dtype, shape] : program.arguments)
    arguments_.emplace_back(Tensor{0, device_, DataType::parse(dtype), shape});
}

void Measurement::upload(const Deadline& deadline) {
  client_.call("tvm.rpc.server.upload", {program_.file_name, Bytes{program_.artifact}}, deadline);
}

void Measurement::load(const Deadline& deadline) {
  constexpr std::string_view kLoader = "tvm.rpc.server.load_module";
  constexpr std::string_view kHexagonLoader = "tvm.hexagon.load_module";
  const bool is_hexagon =
      !client_.find_function(kLoader, deadline) && client_.find_function(kHexagonLoader, deadline);
  module_.address = address_in(
      client_.call(is_hexagon ? kHexagonLoader : kLoader, {program_.file_name}, deadline));
  if (module_.address == 0) throw ProtocolError("load_module returned no module");
  std::vector<std::string> entries = {program_.entry};
  if (program_.entry.empty()) entries = {"__tvm_main__", "main"};
  for (const std::string& entry : entries) {
    entry_ = entry;
    function_.address = address_in(
        client_.call("tvm.rpc.server.ModuleGetFunction", {module_, entry_, true}, deadline));
    if (function_.address != 0) return;
  }
  // TVM's own words, so that both clients' failures get one diagnosis.
  throw RemoteError("Module has no function '{}'", entry_);
}

void Measurement::allocate(const fs::path& tensors, const Deadline& deadline) {
  std::optional<Handle> fill;
  for (const char* name :
       {"tvm.contrib.random.random_fill_for_measure", "tvm.contrib.random.random_fill"}) {
    if (tensors.empty() && !fill) fill = client_.find_function(name, deadline);
  }
  for (std::size_t number = 0; number < arguments_.size(); ++number) {
    auto& tensor = std::get<Tensor>(arguments_[number]);
    const Argument& argument = program_.arguments[number];
    if (!tensors.empty()) {
      const std::string padded = with_margin(read_input(tensors, number, argument));
      Tensor whole = bytes_at(tensor, padded.size());
      client_.allocate(whole, deadline);
      client_.copy_to(whole, padded, deadline);
      tensor.data = whole.data;
      continue;
    }
    client_.allocate(tensor, deadline);
    if (fill) {
      client_.call(*fill, {tensor}, deadline);
    } else {
      client_.copy_to(tensor, ones(argument), deadline);
    }
  }
}

void Measurement::run(const Deadline& deadline) {
  client_.call(function_, arguments_, deadline);
  client_.synchronise(device_, deadline);
}

void Measurement::save_outputs(const fs::path& tensors, const Deadline& deadline) {
  for (std::size_t number = 0; number < arguments_.size(); ++number) {
    const auto& tensor = std::get<Tensor>(arguments_[number]);
    const std::size_t size = size_of(program_.arguments[number]);
    const std::string sent = with_margin(read_input(tensors, number, program_.arguments[number]));
    const std::string found =
        client_.copy_from(bytes_at(tensor, sent.size()), sent.size(), deadline);
    if (found.size() != sent.size() || found.compare(size, found.size(), sent, size) != 0)
      throw RemoteError("the kernel writes outside `argument {}`", number);
    write_output(tensors, number, std::string_view(found).substr(0, size));
  }
}

// With the run's own counts, so that a kernel too slow for the run's limit is so here too.
Handle Measurement::time_evaluator(const Json& runner, const Deadline& deadline) {
  const Json& config = member(runner, "evaluator_config");
  const auto count = [](double number, double least, double most) {
    return static_cast<std::int64_t>(std::clamp(number, least, most));
  };
  // The run timed each set of arguments within one limit.
  const std::int64_t repeats = count(number_member(config, "repeat", 1), 0, 1e9) *
                               count(number_member(runner, "alloc_repeat", 1), 1, 1e6);
  const bool flush = member(config, "enable_cpu_cache_flush") == true;
  const std::int64_t zero_time_iterations = 100;
  const std::int64_t cooldown_milliseconds = 0;
  const std::int64_t repeats_to_cooldown = 1;
  const std::int64_t cache_flush_bytes = 0;
  // As of TVM 0.14, 0.10, 0.9 and 0.8. A server refuses the wrong number of arguments.
  const std::vector<Values> additions = {
      {zero_time_iterations, cooldown_milliseconds, repeats_to_cooldown, cache_flush_bytes},
      {zero_time_iterations, cooldown_milliseconds, repeats_to_cooldown},
      {cooldown_milliseconds, repeats_to_cooldown},
      {}};
  std::optional<RemoteError> first_error;
  for (const Values& added : additions) {
    Values values = {module_,
                     entry_,
                     std::int64_t{device_.type},
                     std::int64_t{device_.id},
                     count(number_member(config, "number", 3), 0, 1e9),
                     repeats,
                     count(number_member(config, "min_repeat_ms", 100), 0, 1e9)};
    values.insert(values.end(), added.begin(), added.end());
    values.emplace_back(std::string(flush ? "cache_flush_cpu_non_first_arg" : ""));
    try {
      return {address_in(client_.call("runtime.RPCTimeEvaluator", values, deadline))};
    } catch (const RemoteError& error) {
      if (client_.dialect() != Dialect::kTagsFirst || !contains(error.what(), "arguments")) throw;
      if (!first_error) first_error = error;
    }
  }
  throw RemoteError(*first_error);
}

std::vector<double> Measurement::time(const Json& runner, const Deadline& deadline) {
  const Handle evaluator = time_evaluator(runner, deadline);
  if (evaluator.address == 0) throw ProtocolError("the server returned no time evaluator");
  const Value result = client_.call(evaluator, arguments_, deadline);
  const auto* bytes = std::get_if<Bytes>(&result);
  if (bytes == nullptr) throw ProtocolError("the time evaluator returned no times");
  std::vector<double> seconds;
  for (Reader reader(bytes->data); !reader.at_end();) seconds.push_back(reader.real());
  return seconds;
}

// Servers on phones keep uploads until they are told otherwise.
void Measurement::clean_up() {
  const Deadline deadline(2);
  try {
    if (const auto remove = client_.find_function("tvm.rpc.server.remove", deadline))
      client_.call(*remove, {program_.file_name}, deadline);
    client_.shut_down(deadline);
  } catch (const Error&) {
    return;  // the outcome is known; a failed clean-up does not change it
  }
}

}  // namespace tvtriage::rpc
