#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "replay/channel.h"
#include "replay/errors.h"
#include "tuners/tvm/rpc/codec.h"

namespace tvtriage::rpc {

// An error that the server reports. The session lives on.
class RemoteError : public StepFailed {
 public:
  using StepFailed::StepFailed;
};

class KeyRefused : public Error {
 public:
  using Error::Error;
};

// The server is of a TVM before 0.8.
class TooOld : public Error {
 public:
  using Error::Error;
};

// What a server on a port expects first. It ends the session, and any kernel, after
// `session_seconds`.
void shake_hands(Channel& channel, std::string_view key, int session_seconds,
                 const Deadline& deadline);

// One session with a TVM RPC server. Calls throw RemoteError, PeerClosed, TimedOut or
// ProtocolError.
class Client {
 public:
  // Finds out the server's dialect. Also throws TooOld.
  Client(Channel& channel, const Deadline& deadline);

  Dialect dialect() const { return dialect_; }

  std::optional<Handle> find_function(std::string_view name, const Deadline& deadline);
  Value call(Handle function, const Values& arguments, const Deadline& deadline);
  Value call(std::string_view name, const Values& arguments, const Deadline& deadline);

  bool has_device(Device device, const Deadline& deadline);
  // Its name and limits, as far as it answers.
  Json describe(Device device, const Deadline& deadline);
  // Sets `tensor.data`.
  void allocate(Tensor& tensor, const Deadline& deadline);
  void copy_to(const Tensor& tensor, std::string_view bytes, const Deadline& deadline);
  std::string copy_from(const Tensor& tensor, std::uint64_t size, const Deadline& deadline);
  // Errors of a GPU kernel surface here, not at its launch.
  void synchronise(Device device, const Deadline& deadline);
  void shut_down(const Deadline& deadline);

 private:
  enum class Code : std::int32_t;

  void send(Code code, const Writer& content, const Deadline& deadline);
  Writer body() const { return Writer(dialect_); }
  std::string receive(std::uint64_t data_size, const Deadline& deadline);
  Value result_of(std::string_view packet) const;
  Value request(Code code, const Writer& content, const Deadline& deadline);

  Channel& channel_;
  Dialect dialect_ = Dialect::kInterleaved;
};

}  // namespace tvtriage::rpc
