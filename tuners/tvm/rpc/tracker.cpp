#include "tuners/tvm/rpc/tracker.h"

#include "base/scanning.h"
#include "base/text.h"
#include "tuners/tvm/rpc/codec.h"

namespace tvtriage::rpc {
namespace {

constexpr std::int32_t kTrackerMagic = 0x2F271;
constexpr std::int32_t kMaxMessage = 16 * kMiB;
constexpr int kRequestCode = 4;
constexpr int kSummaryCode = 6;
// Tuners ask with 1, so a run that is under way is served first.
constexpr int kPriority = 0;

int count_in(const Json& queue, std::string_view name) {
  return static_cast<int>(std::clamp(number_member(queue, name, 0), 0.0, 1e6));
}

}  // namespace

Pools Pools::from_summary(const Json& summary) {
  Pools pools;
  for (const Json& server : member(summary, "server_info")) {
    const std::string name = text_member(server, "key");
    std::string_view keys = name;
    skip(keys, "server:");
    // A proxy stands for all the servers behind it, as "proxy[a,b]".
    if (!keys.ends_with(']') || !skip(keys, "proxy[")) {
      ++pools.by_key[std::string(keys)].servers;
      continue;
    }
    while (keys.size() > 1) {
      const std::size_t end = keys.find_first_of(",]");
      ++pools.by_key[std::string(trim(keys.substr(0, end)))].servers;
      keys.remove_prefix(end + 1);
    }
  }
  for (const auto& queue : member(summary, "queue_info").items()) {
    DevicePool& pool = pools.by_key[queue.key()];
    pool.free = count_in(queue.value(), "free");
    pool.waiting = count_in(queue.value(), "pending");
    pool.servers = std::max(pool.servers, pool.free);
  }
  return pools;
}

bool Pools::has_servers(const std::string& key) const {
  return by_key.contains(key) && by_key.at(key).servers > 0;
}

Tracker::Tracker(const Address& address, const Deadline& deadline)
    : channel_(Channel::connect(address, deadline)) {
  const std::string magic = Writer().integer(kTrackerMagic).bytes();
  channel_.send(magic, deadline);
  try {
    if (channel_.receive(magic.size(), deadline) == magic) return;
  } catch (const PeerClosed&) {
    throw ProtocolError("it is not a TVM tracker (for a server or a proxy, use --rpc)");
  }
  throw ProtocolError("it is not a TVM tracker");
}

void Tracker::send(const Json& message, const Deadline& deadline) {
  const std::string text = dump_json(message);
  channel_.send(Writer().integer(static_cast<std::int32_t>(text.size())).raw(text).bytes(),
                deadline);
}

// Each answer is a status, then the content.
Json Tracker::receive(const Deadline& deadline) {
  const auto size = Reader(channel_.receive(4, deadline)).integer<std::int32_t>();
  if (size < 0 || size > kMaxMessage) throw ProtocolError("its answer claims {} bytes", size);
  const Json answer = parse_json(channel_.receive(size, deadline));
  if (!answer.is_array() || answer.size() != 2 || answer[0] != 0)
    throw ProtocolError("it answered {}", clip(dump_json(answer), 80));
  return answer[1];
}

Pools Tracker::pools(const Deadline& deadline) {
  send(Json::array({kSummaryCode}), deadline);
  return Pools::from_summary(receive(deadline));
}

void Tracker::request(const std::string& key, const Deadline& deadline) {
  send({kRequestCode, key, "tvtriage", kPriority}, deadline);
}

Lease Tracker::lease(const Deadline& deadline) {
  const Json server = receive(deadline);
  if (!server.is_array() || server.size() != 3 || !server[0].is_string() ||
      !server[1].is_number_unsigned() || !server[2].is_string())
    throw ProtocolError("it named no server: {}", clip(dump_json(server), 80));
  return {{server[0], dump_json(server[1])}, server[2]};
}

}  // namespace tvtriage::rpc
