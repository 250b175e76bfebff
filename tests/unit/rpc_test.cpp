// Replies that no real server gives. The end-to-end tests cover those that one does.
#include <sys/socket.h>

#include <bit>

#include "support.h"
#include "tuners/tvm/rpc/measurement.h"
#include "tuners/tvm/rpc/tracker.h"

namespace tvtriage::rpc {
namespace {

std::string packet(const Writer& body) { return Writer().blob(body.bytes()).bytes(); }

std::string returning(const Values& values) { return packet(Writer().integer(4).values(values)); }

// A server that has already said all that it will.
class ScriptedServer {
 public:
  explicit ScriptedServer(const std::string& replies, bool then_close = true) {
    auto [ours, theirs] = make_socket_pair();
    write_fully(theirs.get(), replies);
    if (then_close) ::shutdown(theirs.get(), SHUT_WR);
    end_ = std::move(theirs);
    channel_.emplace(std::move(ours));
  }
  Channel& channel() { return *channel_; }

 private:
  Fd end_;
  std::optional<Channel> channel_;
};

std::string error_of_call(const std::string& reply) {
  ScriptedServer server(returning({Value()}) + reply);
  return error_of(
      [&] { Client(server.channel(), Deadline(60)).call(Handle{1}, {}, Deadline(60)); });
}

TEST(RpcCodec, ValuesHaveTheirTagFirstAndAreLittleEndian) {
  EXPECT_EQ(Writer().values({std::int64_t{258}, std::string("a")}).bytes(),
            std::string("\2\0\0\0"
                        "\1\0\0\0\2\1\0\0\0\0\0\0"
                        "\10\0\0\0\1\0\0\0\0\0\0\0a",
                        29));
}

TEST(RpcCodec, TheOlderDialectHasAllTagsFirstAndNoBool) {
  const std::string bytes = Writer(Dialect::kTagsFirst).values({true, std::string("a")}).bytes();
  EXPECT_EQ(bytes, std::string("\2\0\0\0"
                               "\0\0\0\0\13\0\0\0"
                               "\1\0\0\0\0\0\0\0"
                               "\1\0\0\0\0\0\0\0a",
                               29));
  const Values values = Reader(bytes).values(Dialect::kTagsFirst);
  EXPECT_EQ(std::get<std::int64_t>(values.at(0)), 1);
  EXPECT_EQ(std::get<std::string>(values.at(1)), "a");
}

TEST(RpcClient, AnOlderTimeEvaluatorIsOfferedFewerArguments) {
  const auto reply = [](int code, const Values& values) {
    return packet(Writer(Dialect::kTagsFirst).integer(code).values(values));
  };
  const std::string found = reply(4, {Handle{1}});
  const std::string refused =
      found + reply(5, {std::string("expects 8 arguments, but 12 were provided")});
  const Bytes times{Writer().integer(std::bit_cast<std::uint64_t>(0.5)).bytes()};
  ScriptedServer server(reply(4, {Value()}) + refused + refused + refused + found + found +
                        reply(4, {times}));
  Client client(server.channel(), Deadline(60));
  EXPECT_EQ(client.dialect(), Dialect::kTagsFirst);
  const Program program;
  EXPECT_THAT(Measurement(program, client).time({}, Deadline(60)), ElementsAre(0.5));
}

TEST(Tracker, AKeyThatWasOnlyAskedForHasNoServers) {
  const Pools pools = Pools::from_summary(parse_json(R"({
      "queue_info": {"a": {"free": 0, "pending": 2}, "b": {"free": 3}, "typo": {"pending": 1}},
      "server_info": [{"key": "server:a"}, {"key": "server:proxy[b,c]"}]})"));
  EXPECT_FALSE(pools.has_servers("typo"));
  EXPECT_EQ(pools.text(),
            "a (1 server, 0 free, 2 waiting), b (3 servers, 3 free), c (1 server, 0 free)");
}

TEST(RpcCodec, DataTypes) {
  EXPECT_EQ(DataType::parse("float32"), (DataType{2, 32, 1}));
  EXPECT_EQ(DataType::parse("int8x4"), (DataType{0, 8, 4}));
  EXPECT_EQ(DataType::parse("bfloat16"), (DataType{4, 16, 1}));
  EXPECT_EQ(DataType::parse("bool"), (DataType{6, 8, 1}));
  EXPECT_EQ(DataType::parse("float8_e4m3fnx2"), (DataType{10, 8, 2}));
  EXPECT_THAT(error_of([] { DataType::parse("handle"); }), HasSubstr("'handle'"));
}

TEST(RpcClient, AReplyCutAtAnyByteIsALostSession) {
  const std::string reply = returning({std::int64_t{66}, Bytes{"12345678"}});
  for (std::size_t size = 0; size < reply.size(); ++size) {
    EXPECT_EQ(error_of_call(reply.substr(0, size)), "the server closed the connection") << size;
  }
  EXPECT_EQ(error_of_call(reply), "no error");
}

TEST(RpcClient, RepliesThatLieAboutTheirSizeAreRefused) {
  EXPECT_THAT(error_of_call(Writer().integer(~std::uint64_t{0}).bytes()),
              HasSubstr("over the limit"));
  EXPECT_THAT(error_of_call(packet(Writer().integer(4).integer(1 << 30))), HasSubstr("claims"));
  EXPECT_THAT(
      error_of_call(packet(Writer().integer(4).integer(1).integer(8).integer(~std::uint64_t{0}))),
      HasSubstr("ends in the middle"));
}

TEST(RpcClient, TheGreetingIsLongerThanAServersKey) {
  auto [ours, theirs] = make_socket_pair();
  ::shutdown(theirs.get(), SHUT_WR);
  Channel channel(std::move(ours));
  error_of([&] { shake_hands(channel, "", 60, Deadline(60)); });
  std::array<char, 1024> sent{};
  EXPECT_GT(::recv(theirs.get(), sent.data(), sent.size(), 0), 256);
  EXPECT_EQ(std::string(&sent[8], 20), "client: -timeout=60 ");
}

TEST(RpcClient, AnOlderServerIsNamed) {
  const std::string refusal = "Client protocol version mismatch  server protocol=0.7.0";
  ScriptedServer server(packet(Writer(Dialect::kTagsFirst).integer(5).values({refusal})));
  EXPECT_THAT(error_of([&] { Client(server.channel(), Deadline(60)); }), HasSubstr("is TVM 0.7"));
}

TEST(RpcClient, AnotherKindOfServerIsNamed) {
  ScriptedServer server("HTTP/1.1 400 Bad Request\r\n");
  EXPECT_THAT(error_of([&] { shake_hands(server.channel(), "", 1, Deadline(60)); }),
              HasSubstr("not a TVM RPC server"));
}

TEST(RpcClient, ASilentServerRunsIntoTheDeadline) {
  ScriptedServer server("", false);
  EXPECT_THROW(Client(server.channel(), Deadline(0.01)), TimedOut);
}

TEST(Address, TakesNamesAndBothKindsOfIp) {
  EXPECT_EQ(Address::parse("localhost:9090").host, "localhost");
  EXPECT_EQ(Address::parse("[::1]:9090").text(), "[::1]:9090");
  for (const char* bad : {"host", ":1", "host:0", "host:70000", "::1:9090", "tcp://host:1"}) {
    EXPECT_THROW(Address::parse(bad), Error) << bad;
  }
}

}  // namespace
}  // namespace tvtriage::rpc
