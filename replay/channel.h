#pragma once

#include <string>
#include <string_view>

#include "base/deadline.h"
#include "base/error.h"
#include "base/file.h"

namespace tvtriage {

class PeerClosed : public Error {
 public:
  PeerClosed() : Error("the server closed the connection") {}
};

class TimedOut : public Error {
 public:
  explicit TimedOut(double limit) : Error("no answer within {:g} s", limit), limit_(limit) {}
  double limit() const { return limit_; }

 private:
  double limit_;
};

struct Address {
  std::string host;
  std::string port;

  // "host:9090" or "[::1]:9090". Throws Error.
  static Address parse(std::string_view text);
  std::string text() const;
};

// A stream socket on which nothing waits past a deadline. SIGPIPE must be ignored.
class Channel {
 public:
  explicit Channel(Fd socket);
  static Channel connect(const Address& address, const Deadline& deadline);

  void send(std::string_view bytes, const Deadline& deadline);
  std::string receive(std::size_t size, const Deadline& deadline);
  // Also if the peer has closed.
  bool is_readable(const Deadline& deadline) const;
  // Without its line feed, and without reading past it.
  std::string receive_line(const Deadline& deadline);

 private:
  void wait_for(short event, const Deadline& deadline) const;
  std::size_t receive_some(char* buffer, std::size_t size, int flags, const Deadline& deadline);

  Fd socket_;
};

}  // namespace tvtriage
