#include "tuners/tvm/rpc/servers.h"

#include <thread>

#include "triage/matching/diagnosis.h"

namespace tvtriage::rpc {
namespace {

constexpr int kLeasesTried = 5;  // as TVM's client does
constexpr double kPollSeconds = 0.1;
using proof::kNoServer;
using proof::kUnreachable;

// Throws NotRun.
std::unique_ptr<Session> dial(const Lease& lease, const SessionTerms& terms) {
  auto session = std::make_unique<Session>();
  session->where = lease.address.text();
  const auto obstacle = [&](const Error& error, std::string_view hint, std::string_view proof) {
    return NotRun("cannot connect to {}: {}{}", session->where, error.what(), hint)
        .because(proof, proof == kUnreachable ? Json{{"address", session->where}} : Json::object());
  };
  const Deadline deadline(terms.connect_seconds);
  bool is_greeted = false;
  try {
    session->channel.emplace(Channel::connect(lease.address, deadline));
    shake_hands(*session->channel, lease.key, terms.session_seconds, deadline);
    is_greeted = true;
    session->client.emplace(*session->channel, deadline);
    return session;
  } catch (const KeyRefused& error) {
    throw obstacle(error, "", kNoServer);
  } catch (const TooOld& error) {
    throw obstacle(error, "", "other-release");
  } catch (const TimedOut& error) {
    throw obstacle(error,
                   is_greeted ? " after the handshake"
                              : " (a server takes one client at a time, a proxy waits for a server "
                                "with the key, and TVM's Python server needs a restart after a "
                                "kernel has crashed it)",
                   kUnreachable);
  } catch (const PeerClosed& error) {
    throw obstacle(error,
                   is_greeted ? " after the handshake, as a server does if it dies or is TVM 0.6 "
                                "or earlier; replay needs 0.8 or later"
                              : "",
                   kUnreachable);
  } catch (const Error& error) {
    throw obstacle(error, "", kUnreachable);
  }
}

}  // namespace

std::string Servers::key_for(const SessionTerms& terms) const {
  if (!choice_.key.empty()) return choice_.key;
  return choice_.default_key.empty() ? terms.recorded_key : choice_.default_key;
}

bool Servers::has_served(const std::string& key) {
  const std::lock_guard lock(history_);
  return served_keys_.contains(key);
}

std::unique_ptr<Session> Servers::open(const SessionTerms& terms) {
  const std::string key = key_for(terms);
  // Waiting here, not in the server's queue, counts against no deadline.
  auto turn = std::make_shared<std::unique_lock<std::mutex>>(one_client_, std::defer_lock);
  if (!choice_.is_tracker) turn->lock();
  // After an obstacle, a key that has worked is tried briefly each time, and any other not at all.
  SessionTerms now = terms;
  double wait = choice_.wait_seconds;
  if (const std::lock_guard lock(history_); obstacles_.contains(key)) {
    if (!served_keys_.contains(key)) throw obstacles_.at(key);
    now.connect_seconds = std::min(terms.connect_seconds, 1.0);
    wait = 0;
  }
  try {
    std::unique_ptr<Session> session =
        choice_.is_tracker ? open_through_tracker(now, wait) : open_directly(now, wait);
    ++open_sessions_;
    session->turn = std::shared_ptr<void>(nullptr, [this, turn](void*) {
      ++closed_sessions_;
      --open_sessions_;
    });
    const std::lock_guard lock(history_);
    served_keys_.insert(key);
    obstacles_.erase(key);
    return session;
  } catch (const NotRun& obstacle) {
    const std::lock_guard lock(history_);
    throw NotRun(obstacles_.emplace(key, obstacle).first->second);
  }
}

std::unique_ptr<Session> Servers::open_directly(const SessionTerms& terms, double wait) {
  // A server that has worked before may be restarting after a crash.
  const Deadline patience(has_served(key_for(terms)) ? wait : 0);
  for (std::string key = choice_.key;;) {
    try {
      return dial({choice_.address, key}, terms);
    } catch (const NotRun& obstacle) {
      if (obstacle.proof() == kNoServer && key != key_for(terms)) {
        key = key_for(terms);
      } else if (patience.passed()) {
        throw;
      } else {
        std::this_thread::sleep_for(std::chrono::duration<double>(kPollSeconds));
      }
    }
  }
}

Lease Servers::wait_for_lease(const std::string& key, double limit, double wait) {
  const std::string name = "the tracker at " + choice_.address.text();
  const auto no_device = [&](std::string_view problem, const Pools& pools) {
    Json facts = key.empty() ? Json::object() : Json{{"key", key}};
    if (const std::string keys = served_keys(pools.by_key);
        !keys.empty() && !pools.has_servers(key))
      facts["keys"] = keys;
    return NotRun("{} {}; it has {}", name, problem, pools.text()).because(kNoServer, facts);
  };
  Tracker tracker(choice_.address, Deadline(limit));
  const Pools pools = tracker.pools(Deadline(limit));
  if (key.empty()) throw no_device("needs a key, which --key gives", pools);
  if (!pools.has_servers(key) && !has_served(key))
    throw no_device(fmt::format("has no server with the key '{}'", key), pools);
  tracker.request(key, Deadline(limit));
  Deadline patience(wait);
  for (std::int64_t closed = closed_sessions_; !tracker.has_answered(Deadline(kPollSeconds));) {
    // While our other jobs are served, the queue is moving.
    if (open_sessions_ > 0 || std::exchange(closed, closed_sessions_) != closed_sessions_)
      patience = Deadline(wait);
    if (!patience.passed()) continue;
    throw no_device(fmt::format("had no free '{}' for {:g} s (--wait)", key, patience.limit()),
                    Tracker(choice_.address, Deadline(limit)).pools(Deadline(limit)));
  }
  return tracker.lease(Deadline(limit));
}

std::unique_ptr<Session> Servers::open_through_tracker(const SessionTerms& terms, double wait) {
  std::optional<NotRun> last_obstacle;
  for (int tried = 0; tried < kLeasesTried; ++tried) {
    std::optional<Lease> lease;
    try {
      lease = wait_for_lease(key_for(terms), terms.connect_seconds, wait);
    } catch (const NotRun&) {
      // None is free because one was handed out and not reached, so that is the fault to report.
      if (last_obstacle) break;
      throw;
    } catch (const Error& error) {
      throw NotRun("cannot use the tracker at {}: {}", choice_.address.text(), error.what())
          .because(kUnreachable, {{"address", choice_.address.text()}});
    }
    if (terms.on_lease) terms.on_lease(lease->address.text());
    try {
      return dial(*lease, terms);
    } catch (const NotRun& obstacle) {
      last_obstacle = obstacle;
    }
  }
  throw NotRun(*last_obstacle);
}

}  // namespace tvtriage::rpc
