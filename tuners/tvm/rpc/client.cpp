#include "tuners/tvm/rpc/client.h"

#include "base/text.h"

namespace tvtriage::rpc {

enum class Client::Code : std::int32_t {
  kShutdown = 1,
  kInitServer = 2,
  kCallFunction = 3,
  kReturn = 4,
  kException = 5,
  kCopyFromRemote = 6,
  kCopyToRemote = 7,
  kCopied = 8,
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

// Before TVM 0.21.
constexpr std::int32_t kOldNullTag = 4;
constexpr std::int32_t kOldStringTag = 11;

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
  // The C++ server closes without a word on a greeting that is shorter than its own key. Every
  // server splits the greeting at spaces.
  const std::string greeting =
      fmt::format("{:<256}", fmt::format("client:{} -timeout={}", key, session_seconds));
  Writer hello;
  hello.integer(kAccepted).integer(static_cast<std::int32_t>(greeting.size())).raw(greeting);
  channel.send(hello.bytes(), deadline);
  const auto answer = receive_integer<std::int32_t>(channel, deadline);
  if (answer == kUnknownKey) {
    throw KeyRefused(
        "the server refused the key '{}'; pass its own with --key, or --tracker if it is "
        "registered with one",
        key);
  }
  if (answer == kDuplicateKey) throw KeyRefused("the key '{}' is in use", key);
  const auto size = answer == kAccepted ? receive_integer<std::int32_t>(channel, deadline) : -1;
  if (size < 0 || size > kMaxKey) throw ProtocolError("it is not a TVM RPC server");
  channel.receive(static_cast<std::size_t>(size), deadline);
}

// Without arguments this request is the same in every dialect, and the reply's tag tells them
// apart.
Client::Client(Channel& channel, const Deadline& deadline) : channel_(channel) {
  send(Code::kInitServer, Writer().blob(kProtocolVersion).values({}), deadline);
  const std::string packet = receive(0, deadline);
  Reader reply(packet);
  const auto code = static_cast<Code>(reply.integer<std::int32_t>());
  if (code != Code::kReturn && code != Code::kException)
    throw ProtocolError("it is not a TVM RPC server");
  reply.integer<std::int32_t>();  // the count
  if (reply.integer<std::int32_t>() == (code == Code::kReturn ? kOldNullTag : kOldStringTag))
    dialect_ = Dialect::kTagsFirst;
  if (code == Code::kException && contains(packet, "server protocol=0.7"))
    throw TooOld("the server is TVM 0.7; replay needs 0.8 or later");
  result_of(packet);
}

void Client::send(Code code, const Writer& content, const Deadline& deadline) {
  Writer packet;
  packet.integer<std::uint64_t>(sizeof code + content.bytes().size())
      .integer(static_cast<std::int32_t>(code));
  channel_.send(packet.raw(content.bytes()).bytes(), deadline);
}

std::string Client::receive(std::uint64_t data_size, const Deadline& deadline) {
  std::uint64_t size = 0;
  while (size == 0) size = receive_integer<std::uint64_t>(channel_, deadline);
  if (size > kMaxReply + data_size)
    throw ProtocolError("a reply is over the limit of {} MiB", kMaxReply / kMiB);
  return channel_.receive(size, deadline);
}

Value Client::request(Code code, const Writer& content, const Deadline& deadline) {
  send(code, content, deadline);
  return result_of(receive(0, deadline));
}

Value Client::result_of(std::string_view packet) const {
  Reader reply(packet);
  const auto kind = reply.integer<std::int32_t>();
  const bool is_error = static_cast<Code>(kind) == Code::kException;
  if (!is_error && static_cast<Code>(kind) != Code::kReturn) {
    throw ProtocolError("a reply has the unexpected code {}", kind);
  }
  // The result of a call follows a number that gives its type.
  Values values = reply.values(dialect_);
  Value result = values.empty() ? Value() : std::move(values.back());
  if (!is_error) return result;
  const auto* message = std::get_if<std::string>(&result);
  throw RemoteError("{}", message == nullptr ? "" : clip(*message, kMiB));
}

std::optional<Handle> Client::find_function(std::string_view name, const Deadline& deadline) {
  return as_handle(request(Code::kGetGlobalFunction, body().values({std::string(name)}), deadline));
}

Value Client::call(Handle function, const Values& arguments, const Deadline& deadline) {
  return request(Code::kCallFunction, body().integer(function.address).values(arguments), deadline);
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
      request(Code::kGetDeviceAttribute, body().values({device, exists}), deadline);
  if (const auto* flag = std::get_if<bool>(&answer)) return *flag;
  const auto* number = std::get_if<std::int64_t>(&answer);
  return number == nullptr || *number != 0;
}

Json Client::describe(Device device, const Deadline& deadline) {
  // TVM's DeviceAttrKind.
  constexpr std::array<std::pair<const char*, std::int64_t>, 5> kAttributes = {
      {{"device_name", 5},
       {"compute_version", 4},
       {"driver_version", 12},
       {"max_shared_memory_per_block", 3},
       {"max_threads_per_block", 1}}};
  Json answers = Json::object();
  for (const auto& [name, kind] : kAttributes) {
    try {
      const Value answer =
          request(Code::kGetDeviceAttribute, body().values({device, kind}), deadline);
      if (const auto* number = std::get_if<std::int64_t>(&answer)) answers[name] = *number;
      if (const auto* text = std::get_if<std::string>(&answer)) answers[name] = clip(*text, 200);
    } catch (const RemoteError&) {
      continue;  // a back end need not know every one
    }
  }
  return answers;
}

void Client::allocate(Tensor& tensor, const Deadline& deadline) {
  const Value data = request(Code::kAllocate, body().values({tensor, Value()}), deadline);
  tensor.data = as_handle(data).value_or(Handle()).address;
}

void Client::copy_to(const Tensor& tensor, std::string_view bytes, const Deadline& deadline) {
  request(Code::kCopyToRemote, body().tensor(tensor).blob(bytes), deadline);
}

std::string Client::copy_from(const Tensor& tensor, std::uint64_t size, const Deadline& deadline) {
  send(Code::kCopyFromRemote, body().tensor(tensor).integer(size), deadline);
  std::string packet = receive(size, deadline);
  if (static_cast<Code>(Reader(packet).integer<std::int32_t>()) != Code::kCopied) result_of(packet);
  if (packet.size() != sizeof(Code) + size) throw ProtocolError("a copy has the wrong size");
  return std::move(packet.erase(0, sizeof(Code)));
}

void Client::synchronise(Device device, const Deadline& deadline) {
  request(Code::kSynchronise, body().values({device, Handle()}), deadline);
}

void Client::shut_down(const Deadline& deadline) { send(Code::kShutdown, Writer(), deadline); }

}  // namespace tvtriage::rpc
