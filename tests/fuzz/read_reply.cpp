// Whatever a server or a tracker answers, the client gives a result or an Error.
#include <sys/socket.h>

#include <csignal>

#include "tuners/tvm/rpc/compatibility.h"
#include "tuners/tvm/rpc/measurement.h"
#include "tuners/tvm/rpc/tracker.h"

namespace tvtriage {
namespace {

template <typename Action>
void outliving_errors(Action action) {
  try {
    action();
  } catch (const Error&) {
    return;
  }
}

void take_every_step(Channel& channel) {
  const Deadline deadline(5);
  const Program program{.file_name = "k.tar", .arguments = {{"float32", {2}}}};
  rpc::Client client(channel, deadline);
  rpc::Measurement measurement(program, client);
  outliving_errors([&] { client.copy_from({}, 8, deadline); });
  outliving_errors([&] { client.describe({4, 0}, deadline); });
  outliving_errors([&] { measurement.load(deadline); });
  outliving_errors([&] { measurement.allocate({}, deadline); });
  outliving_errors([&] { measurement.time({}, deadline); });
  machine_of(client, deadline);
}

}  // namespace
}  // namespace tvtriage

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tvtriage;
  std::signal(SIGPIPE, SIG_IGN);
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (const rpc::Dialect dialect : {rpc::Dialect::kTagsFirst, rpc::Dialect::kInterleaved})
    outliving_errors([&] { rpc::Reader(bytes).values(dialect); });
  outliving_errors([&] { rpc::Pools::from_summary(parse_json(bytes)).text(); });
  auto [ours, theirs] = make_socket_pair();
  write_fully(theirs.get(), bytes);
  ::shutdown(theirs.get(), SHUT_WR);
  Channel channel(std::move(ours));
  outliving_errors([&] { take_every_step(channel); });
  return 0;
}
