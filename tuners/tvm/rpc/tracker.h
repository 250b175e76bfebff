#pragma once

#include <map>
#include <string>

#include "base/json.h"
#include "replay/channel.h"

namespace tvtriage::rpc {

// What a tracker has under each key.
struct Pools {
  struct Pool {
    int servers = 0;
    int free = 0;
    int waiting = 0;  // clients
  };
  std::map<std::string, Pool> by_key;

  static Pools from_summary(const Json& summary);
  bool has_servers(const std::string& key) const;
  // "board (2 servers, 1 free), phone (1 server, 0 free, 3 waiting)".
  std::string text() const;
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
