#pragma once

#include <map>
#include <string>

#include "base/json.h"
#include "bundle/stall.h"
#include "replay/channel.h"

namespace tvtriage::rpc {

// What a tracker has under each key.
struct Pools {
  DevicePools by_key;

  static Pools from_summary(const Json& summary);
  bool has_servers(const std::string& key) const;
  std::string text() const { return describe(by_key); }
};

// One server, for one session.
struct Lease {
  Address address;
  std::string key;
};

// A connection to TVM's tracker. Calls throw PeerClosed, TimedOut or ProtocolError.
class Tracker {
 public:
  Tracker(const Address& address, const Deadline& deadline);

  Pools pools(const Deadline& deadline);
  // The tracker answers once a server is free. Closing the connection withdraws the request.
  void request(const std::string& key, const Deadline& deadline);
  bool has_answered(const Deadline& deadline) const { return channel_.is_readable(deadline); }
  Lease lease(const Deadline& deadline);

 private:
  void send(const Json& message, const Deadline& deadline);
  Json receive(const Deadline& deadline);

  Channel channel_;
};

}  // namespace tvtriage::rpc
