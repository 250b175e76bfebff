#include "replay/channel.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <re2/re2.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::size_t kChunk = 64 * kKiB;
constexpr std::size_t kMaxLine = 64 * kMiB;

bool should_retry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Address Address::parse(std::string_view text) {
  std::string bracketed;
  std::string bare;
  int port = 0;
  const bool matches =
      RE2::FullMatch(std::string(text), R"((?:\[([^\]\s]+)\]|([^:\s\[\]/]+)):(\d{1,5}))",
                     &bracketed, &bare, &port);
  if (!matches || port < 1 || port > 65535) throw Error("'{}' is not HOST:PORT", text);
  return {bracketed + bare, std::to_string(port)};
}

std::string Address::text() const {
  return contains(host, ":") ? fmt::format("[{}]:{}", host, port)
                             : fmt::format("{}:{}", host, port);
}

Channel::Channel(Fd socket) : socket_(std::move(socket)) {
  ::fcntl(socket_.get(), F_SETFL, O_NONBLOCK);
  ::fcntl(socket_.get(), F_SETFD, FD_CLOEXEC);
}

Channel Channel::connect(const Address& address, const Deadline& deadline) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV;
  addrinfo* list = nullptr;
  if (const int code = ::getaddrinfo(address.host.c_str(), address.port.c_str(), &hints, &list)) {
    throw Error("{}", ::gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner(list, ::freeaddrinfo);
  int problem = 0;
  for (const addrinfo* each = list; each != nullptr; each = each->ai_next) {
    const int fd = ::socket(each->ai_family, each->ai_socktype, each->ai_protocol);
    if (fd < 0) {
      problem = errno;
      continue;
    }
    Channel channel{Fd(fd)};
    problem = ::connect(fd, each->ai_addr, each->ai_addrlen) == 0 ? 0 : errno;
    if (problem == EINPROGRESS) {
      channel.wait_for(POLLOUT, deadline);
      socklen_t size = sizeof problem;
      ::getsockopt(fd, SOL_SOCKET, SO_ERROR, &problem, &size);
    }
    if (problem != 0) continue;
    const int on = 1;
    ::setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return channel;
  }
  throw Error("{}", errno_text(problem));
}

void Channel::wait_for(short event, const Deadline& deadline) const {
  pollfd request{.fd = socket_.get(), .events = event};
  // The deadline comes first, so that a peer which keeps trickling cannot outlast it.
  do {
    if (deadline.passed()) throw TimedOut(deadline.limit());
  } while (::poll(&request, 1, deadline.milliseconds_left()) <= 0);
}

bool Channel::is_readable(const Deadline& deadline) const {
  pollfd request{.fd = socket_.get(), .events = POLLIN};
  return ::poll(&request, 1, deadline.milliseconds_left()) > 0;
}

void Channel::send(std::string_view bytes, const Deadline& deadline) {
  while (!bytes.empty()) {
    wait_for(POLLOUT, deadline);
    const ssize_t count = ::send(socket_.get(), bytes.data(), bytes.size(), 0);
    if (count < 0 && !should_retry()) throw PeerClosed();
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

std::size_t Channel::receive_some(char* buffer, std::size_t size, int flags,
                                  const Deadline& deadline) {
  for (;;) {
    wait_for(POLLIN, deadline);
    const ssize_t count = ::recv(socket_.get(), buffer, size, flags);
    if (count > 0) return static_cast<std::size_t>(count);
    if (count == 0 || !should_retry()) throw PeerClosed();
  }
}

std::string Channel::receive(std::size_t size, const Deadline& deadline) {
  std::string bytes;
  std::array<char, kChunk> chunk;
  while (bytes.size() < size) {
    const std::size_t wanted = std::min(kChunk, size - bytes.size());
    bytes.append(chunk.data(), receive_some(chunk.data(), wanted, 0, deadline));
  }
  return bytes;
}

std::string Channel::receive_line(const Deadline& deadline) {
  std::string line;
  std::array<char, kChunk> chunk;
  while (!line.ends_with('\n')) {
    const std::string_view ahead(chunk.data(),
                                 receive_some(chunk.data(), kChunk, MSG_PEEK, deadline));
    line += receive(std::min(ahead.find('\n'), ahead.size() - 1) + 1, deadline);
    if (line.size() > kMaxLine) throw Error("a reply is over {} MiB", kMaxLine / kMiB);
  }
  line.pop_back();
  return line;
}

}  // namespace tvtriage
