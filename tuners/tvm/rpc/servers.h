#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <set>

#include "replay/errors.h"
#include "tuners/tvm/rpc/client.h"
#include "tuners/tvm/rpc/tracker.h"

namespace tvtriage::rpc {

// What the user named. Nothing else is dialled, but for the servers that the tracker hands out.
struct ServerChoice {
  Address address;
  bool is_tracker = false;
  std::string key;           // the user's
  std::string default_key;   // from the environment
  double wait_seconds = 30;  // for a free device, or for one to come back
};

struct SessionTerms {
  std::string recorded_key;
  double connect_seconds = 0;
  int session_seconds = 0;
  std::function<void(const std::string&)> on_lease;  // gets the server's address
};

struct Session {
  std::shared_ptr<void> turn;  // released last, once the server is free for the next session
  std::string where;
  std::optional<Channel> channel;
  std::optional<Client> client;
};

// Opens fresh sessions, for any number of threads.
class Servers {
 public:
  explicit Servers(ServerChoice choice) : choice_(std::move(choice)) {}

  const ServerChoice& choice() const { return choice_; }
  std::string key_for(const SessionTerms& terms) const;
  // Throws NotRun. After that it does not wait for the key again, so that a long list ends soon.
  std::unique_ptr<Session> open(const SessionTerms& terms);

 private:
  std::unique_ptr<Session> open_directly(const SessionTerms& terms, double wait);
  std::unique_ptr<Session> open_through_tracker(const SessionTerms& terms, double wait);
  Lease wait_for_lease(const std::string& key, double limit, double wait);
  bool has_served(const std::string& key);

  ServerChoice choice_;
  std::mutex one_client_;
  std::atomic<int> open_sessions_ = 0;
  std::atomic<std::int64_t> closed_sessions_ = 0;
  std::mutex history_;
  std::set<std::string> served_keys_;
  std::map<std::string, NotRun> obstacles_;  // by key
};

}  // namespace tvtriage::rpc
