#include "replay/rpc_client.h"

namespace tvtriage::rpc {

enum class Client::Code : std::int32_t {
  kShutdown = 1,
  kInitServer = 2,
  kCallFunction = 3,
  kReturn = 4,
  kException = 5,
  kCopyToRemote = 7,
  kGetGlobalFunction = 9,
  kGetDeviceAttribute = 12,
  kSynchronise = 15,
  kAllocate = 17,
};

namespace {

constexpr std::int32_t kAccepted = 0xFF271;
constexpr std::int32_t kDuplicateKey = kAccepted + 1;
constexpr std::int32_t kUnknownKey = kAccepted + 2;
constexpr std::string_view kProtocolVersion = "0.8.0";
constexpr std::uint64_t kMaxReply = 64 * kMiB;
constexpr std::int32_t kMaxKey = 4096;

// The tags of null and of a string before TVM 0.21.
constexpr std::int32_t kOldNull = 4;
constexpr std::int32_t kOldString = 11;

template <typename Integer>
Integer receive_integer(Channel& channel, const Deadline& deadline) {
  return Reader(channel.receive(sizeof(Integer), deadline)).integer<Integer>();
}

std::optional<Handle> as_handle(const Value& value) {
  const auto* handle = std::get_if<Handle>(&value);
  return handle != nullptr && handle->address != 0 ? std::optional(*handle) : std::nullopt;
}

}  // namespace

void shake_hands(Channel& channel, std::string_view key, int session_seconds,
                 const Deadline& deadline) {
  const std::string greeting = fmt::format("client:{} -timeout={}", key, session_seconds);
  Writer hello;
  hello.integer(kAccepted).integer(static_cast<std::int32_t>(greeting.size())).raw(greeting);
  channel.send(hello.bytes(), deadline);
  const auto answer = receive_integer<std::int32_t>(channel, deadline);
  if (answer == kUnknownKey) {
    throw ProtocolError(
        "the server refused the key '{}'; pass its own with --key (one that is registered with a "
        "tracker takes no direct clients)",
        key);
  }
  if (answer == kDuplicateKey) throw ProtocolError("the key '{}' is in use", key);
  const auto size = answer == kAccepted ? receive_integer<std::int32_t>(channel, deadline) : -1;
  if (size < 0 || size > kMaxKey) throw ProtocolError("it is not a TVM RPC server");
  channel.receive(static_cast<std::size_t>(size), deadline);
}

// Without arguments this request is the same in every dialect, and the reply's tag tells them
// apart.
Client::Client(Channel& channel, const Deadline& deadline) : channel_(channel) {
  send(Code::kInitServer, Writer().blob(kProtocolVersion).values({}), deadline);
  const std::string packet = receive(deadline);
  Reader reply(packet);
  const auto code = static_cast<Code>(reply.integer<std::int32_t>());
  reply.integer<std::int32_t>();  // the count
  const auto tag = reply.integer<std::int32_t>();
  if (tag == (code == Code::kReturn ? kOldNull : kOldString)) {
    throw ProtocolError("the server is TVM {}; replay needs 0.21 or later",
                        code == Code::kReturn ? "0.8 to 0.20" : "0.20 or earlier");
  }
  if (code == Code::kException) throw RemoteError("{}", reply.blob());
  if (code != Code::kReturn) throw ProtocolError("it is not a TVM RPC server");
}

void Client::send(Code code, const Writer& body, const Deadline& deadline) {
  Writer packet;
  packet.integer<std::uint64_t>(sizeof code + body.bytes().size())
      .integer(static_cast<std::int32_t>(code));
  channel_.send(packet.raw(body.bytes()).bytes(), deadline);
}

std::string Client::receive(const Deadline& deadline) {
  std::uint64_t size = 0;
  while (size == 0) size = receive_integer<std::uint64_t>(channel_, deadline);
  if (size > kMaxReply)
    throw ProtocolError("a reply is over the limit of {} MiB", kMaxReply / kMiB);
  return channel_.receive(size, deadline);
}

Value Client::request(Code code, const Writer& body, const Deadline& deadline) {
  send(code, body, deadline);
  const std::string packet = receive(deadline);
  Reader reply(packet);
  const auto kind = reply.integer<std::int32_t>();
  const bool is_error = static_cast<Code>(kind) == Code::kException;
  if (!is_error && static_cast<Code>(kind) != Code::kReturn) {
    throw ProtocolError("a reply has the unexpected code {}", kind);
  }
  // The result of a call follows a number that gives its type.
  const Values values = reply.values();
  Value result = values.empty() ? Value() : values.back();
  if (!is_error) return result;
  const auto* message = std::get_if<std::string>(&result);
  throw RemoteError("{}", message == nullptr ? "" : *message);
}

std::optional<Handle> Client::find_function(std::string_view name, const Deadline& deadline) {
  return as_handle(
      request(Code::kGetGlobalFunction, Writer().values({std::string(name)}), deadline));
}

Value Client::call(Handle function, const Values& arguments, const Deadline& deadline) {
  return request(Code::kCallFunction, Writer().integer(function.address).values(arguments),
                 deadline);
}

Value Client::call(std::string_view name, const Values& arguments, const Deadline& deadline) {
  const std::optional<Handle> function = find_function(name, deadline);
  // TVM's own words, so that both clients' failures get one diagnosis.
  if (!function) throw RemoteError("Cannot found remote function {}", name);
  return call(*function, arguments, deadline);
}

bool Client::has_device(Device device, const Deadline& deadline) {
  const std::int64_t exists = 0;
  const Value answer =
      request(Code::kGetDeviceAttribute, Writer().values({device, exists}), deadline);
  if (const auto* flag = std::get_if<bool>(&answer)) return *flag;
  const auto* number = std::get_if<std::int64_t>(&answer);
  return number == nullptr || *number != 0;
}

Json Client::describe(Device device, const Deadline& deadline) {
  // TVM's DeviceAttrKind.
  constexpr std::array<std::pair<const char*, std::int64_t>, 4> kAttributes = {
      {{"device_name", 5},
       {"compute_version", 4},
       {"max_shared_memory_per_block", 3},
       {"max_threads_per_block", 1}}};
  Json answers = Json::object();
  for (const auto& [name, kind] : kAttributes) {
    try {
      const Value answer =
          request(Code::kGetDeviceAttribute, Writer().values({device, kind}), deadline);
      if (const auto* number = std::get_if<std::int64_t>(&answer)) answers[name] = *number;
      if (const auto* text = std::get_if<std::string>(&answer)) answers[name] = *text;
    } catch (const RemoteError&) {
      continue;  // a back end need not know every one
    }
  }
  return answers;
}

void Client::allocate(Tensor& tensor, const Deadline& deadline) {
  const Value data = request(Code::kAllocate, Writer().values({tensor, Value()}), deadline);
  tensor.data = as_handle(data).value_or(Handle()).address;
}

void Client::copy_to(const Tensor& tensor, std::string_view bytes, const Deadline& deadline) {
  request(Code::kCopyToRemote, Writer().tensor(tensor).blob(bytes), deadline);
}

void Client::synchronise(Device device, const Deadline& deadline) {
  request(Code::kSynchronise, Writer().values({device, Handle()}), deadline);
}

void Client::shut_down(const Deadline& deadline) { send(Code::kShutdown, Writer(), deadline); }

}  // namespace tvtriage::rpc
