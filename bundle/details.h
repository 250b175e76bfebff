#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

// The parts of a record that a tuner writes: device, target, settings, decisions and launches.
namespace tvtriage {

// A count of bytes, threads or blocks. Absent if it is not known.
using Amount = std::optional<std::int64_t>;
constexpr std::int64_t kMaxAmount = std::int64_t{1} << 53;

Amount amount_of(const Json& value);

// Keeps the JSON as it was written, because a tuner may add keys of its own and the seal covers
// them. Accessors give an empty value for a key that is absent or of another type.
class Detail {
 public:
  Detail() = default;
  explicit Detail(Json json) : json_(std::move(json)) {}

  const Json& json() const { return json_; }
  bool empty() const { return json_.empty(); }
  // Adds the keys of `other`. Both must be objects, or nothing happens.
  void update(const Detail& other);

  friend void to_json(Json& json, const Detail& detail) { json = detail.json_; }
  // As a template it matches each subclass exactly, which nlohmann 3.10 would take for a string.
  template <std::derived_from<Detail> Kind>
  friend void from_json(const Json& json, Kind& detail) {
    detail = Kind(json);
  }

 protected:
  std::string text(std::string_view key) const { return text_member(json_, key); }
  Amount limit(std::string_view key) const;
  void set(const char* key, Json value);

 private:
  Json json_ = Json::object();
};

// Where a candidate ran, and what that device said of itself.
class DeviceRecord : public Detail {
 public:
  using Detail::Detail;

  std::string type() const { return text("type"); }
  std::string address() const { return text("address"); }
  std::string key() const { return text("key"); }    // under which a tracker lists it
  std::string host() const { return text("host"); }  // only if that is the tuner's own machine
  std::string name() const { return text("device_name"); }
  std::string machine() const { return text("machine"); }
  std::string compute_version() const { return text("compute_version"); }
  Amount max_threads() const { return limit("max_threads_per_block"); }
  Amount max_shared_bytes() const { return limit("max_shared_memory_per_block"); }

  void set_key(std::string key) { set("key", std::move(key)); }
  void set_machine(std::string machine) { set("machine", std::move(machine)); }
};

// What a task is compiled for. Its limits are claims, not the device's own.
class Target : public Detail {
 public:
  using Detail::Detail;
  using Detail::limit;

  std::string kind() const { return text("kind"); }
  Amount max_shared_bytes() const { return limit("max_shared_memory_per_block"); }
};

// How a task's candidates are built and run.
class Settings : public Detail {
 public:
  using Detail::Detail;

  std::string python() const { return text("python"); }
  std::string tuner_folder() const { return text("tuner_folder"); }  // its id
  // The longest that the tuner lets one build, or one run, take. 0 if it sets no limit.
  double build_limit() const;
  double run_limit() const;
  // Whether the tuner measures on its own machine. It may do so through a tracker of its own.
  bool runs_locally() const;
  // The runner's `tracker_host`, `tracker_port` and `tracker_key`. Null if it uses no such devices.
  const Json& tracker() const;
  // The toolchain's environment variables, which replay sets again.
  const Json& variables() const { return member(json(), "variables"); }
  void set_variables(Json variables) { set("variables", std::move(variables)); }
};

// One choice that the tuner made.
struct Decision {
  std::string name;  // may be empty
  Json value;
};

class Decisions : public Detail {
 public:
  using Detail::Detail;
  Decisions() : Detail(Json::array()) {}

  std::vector<Decision> items() const;
};

struct Argument {
  std::string dtype;
  std::vector<std::int64_t> shape;
};

// What a launch passes to its kernel. With none of the three set, the tuner could not tell.
struct LaunchParameter {
  Amount argument;  // an index into the candidate's arguments
  Amount buffer;    // the tuner's number for an intermediate buffer
  Json scalar;      // a number, or null
  Argument type;    // of the buffer or the scalar
};

// A size that is absent is not a constant.
struct KernelLaunch {
  std::string kernel;
  std::array<Amount, 3> grid;
  std::array<Amount, 3> block;
  bool states_dynamic_shared_bytes = false;
  Amount dynamic_shared_bytes;
  std::optional<std::vector<LaunchParameter>> parameters;
  std::array<Amount, 3> cluster{1, 1, 1};
  bool is_cooperative = false;
  Amount static_shared_bytes;  // for a kernel whose source does not show it
};

class Launches : public Detail {
 public:
  using Detail::Detail;
  Launches() : Detail(Json::array()) {}

  std::vector<KernelLaunch> items() const;
};

}  // namespace tvtriage
