#include "export/redactor.h"

#include "report/markdown.h"
#include "support.h"

namespace tvtriage {
namespace {

std::string redacted(const std::string& text, const std::vector<std::string>& patterns = {}) {
  Redactor redactor(patterns);
  redactor.collect(text);
  return redactor.clean(text);
}

TEST(RedactorTest, AValueThatShowsWhatItIsOnceIsReplacedEverywhere) {
  EXPECT_EQ(redacted(R"(alice_v2 /home/alice/x \nALICE malice /Users/bob)"),
            R"(user1_v2 /home/user1/x \nuser1 malice /Users/user2)");
  EXPECT_EQ(redacted("carol@gpubox:~$ ping gpubox"), "user1@host1:~$ ping host1");
  EXPECT_EQ(redacted("adb -s R58M12AB logcat; R58M12AB"), "adb -s serial1 logcat; serial1");
  EXPECT_EQ(redacted(R"(C:\Users\Dana Scully\x)"), R"(C:\Users\user1\x)");
  EXPECT_EQ(redacted("Jun  2 01:00:02 benchpi tvm[12]: x"), "Jun  2 01:00:02 host1 tvm[12]: x");
}

TEST(RedactorTest, Addresses) {
  EXPECT_EQ(redacted("('10.0.0.2', 9090) 10.0.0.21:1, 10.0.0.2. 127.0.0.1 0.0.0.0 [fe80::1c2:3]:9"),
            "('198.18.0.1', 9090) 198.18.0.2:1, 198.18.0.1. 127.0.0.1 0.0.0.0 [2001:db8::3]:9");
  EXPECT_EQ(redacted("Connect to farm.corp.example:9190 failed"), "Connect to host1:9190 failed");
  EXPECT_EQ(redacted("https://me:hunter22@git.acme.io/x"), "https://user1:token1@host1/x");
}

TEST(RedactorTest, Tokens) {
  const std::string random = "aB3dE9fG1hJ7kL2mN8pQ4rS6tU0vW5xYz";
  for (const std::string& text :
       {"ghp_" + random, "hf_" + random, "x " + random, "API_KEY=" + random.substr(0, 8),
        "--hub-token " + random.substr(0, 8), "{'password': '" + random.substr(0, 8) + "'}",
        "Authorization: Bearer " + random.substr(0, 8)})
    EXPECT_THAT(redacted(text), testing::Not(HasSubstr(random.substr(0, 8)))) << text;
}

TEST(RedactorTest, WhatTvmSshAdbAndPipPrint) {
  const std::vector<std::pair<std::string, std::string>> lines = {
      {"labpi", "ssh: connect to host @@ port 22: Connection refused"},
      {"labpi", "ssh: Could not resolve hostname @@: Name or service not known"},
      {"labpi", "pi@@@: Permission denied (publickey)."},
      {"dana", "@@@pi's password:"},
      {"labpi", "Warning: Permanently added '@@' (ED25519) to the list of known hosts."},
      {"labpi", "Connection to @@ closed."},
      {"labpi", "--remote-log board=ssh -p 22 @@ journalctl -f"},
      {"labpi", "Linux @@ 5.10.104-tegra #1 SMP"},
      {"labpi", "May 01 10:00:00.123456 @@ kernel: Out of memory"},
      {"labpi", "2024-05-01T10:00:00.123456+02:00 @@ python3[123]: hi"},
      {"labpi", R"(rpc.connect_tracker("@@", 9190))"},
      {"labpi", "RPCConfig(tracker_host='@@', tracker_port=9190)"},
      {"labpi", "tune.py --rpc-host @@"},
      {"labpi", "Check failed: cannot obtain address of @@"},
      {"labpi", "\x1b[01;32mdana@@@\x1b[00m:\x1b[01;34m~/tvm\x1b[00m$ ls"},
      {"mirror.acme.example", "HTTPSConnectionPool(host='@@', port=443)"},
      {"ip-10-1-2-45", "@@.ec2.internal"},
      {"10.1.2.46", "tvm_@@.log"},
      {"10.1.2.56", "\x1b[31m@@\x1b[0m"},
      {"470:1f0b:43::2", "connect to 2001:@@: refused"},
      {"R58M12ABCDE", "adb: device '@@' not found"},
      {"R58M12ABCDE", "@@\tdevice\r\n"},
      {"Dana Scully", "/mnt/c/Users/@@/tvm"},
      {"dana", "uid=1000(@@)"},
      {"hunter41", "sshpass -p @@ ssh board"},
      {"correcthorse", "password: @@\n"}};
  for (auto [value, line] : lines) {
    const std::size_t slot = value == "dana" ? line.find("@@") : line.rfind("@@");
    line.replace(slot, 2, value);
    EXPECT_THAT(redacted(line), testing::Not(HasSubstr(value.substr(value.size() - 4)))) << line;
  }
}

TEST(RedactorTest, ARecordsKeysAreCleanedAndItsTargetIsNot) {
  Json record = parse_json(R"({"target": {"tag": "nvidia/jetson-nano", "host": "llvm"},
      "device": {"address": "jetson:9090", "driver_version": "27.20.100.8"},
      "paths": {"/home/dana/lib": 1}})");
  Redactor redactor({});
  redactor.collect_record(record);
  const Json cleaned = redactor.clean_record(record);
  record["device"]["address"] = "host1:9090";
  record["paths"] = {{"/home/user1/lib", 1}};
  EXPECT_EQ(cleaned, record);
}

TEST(RedactorTest, CodeVersionsAndPublicSitesStay) {
  for (const char* text :
       {"driver 535.104.05.1, cuda-12.2.0.1, v1.2.3.4, 1.2.3.4.5",
        "10:00:01 tvm::runtime::Add dec::add",
        "_ZN3tvm7runtime6detail17LogFatalImpl8FinalizeB5cxx11Ev", "memcpy@GLIBC_2.14 c = a@b",
        "https://github.com/apache/tvm/issues", "token = self.token; password=None",
        "fused_nn_conv2d_add_nn_relu_12_kernel0 Conv2dNCHWcInt8WinogradTransform3x3Kernel",
        R"(T.sblock("root") T.serial(128) for i in serial: 0)",
        "error: unexpected token: identifier", "eos_token=151643 pad_token=blockIdx_x",
        "undefined symbol: cblas_sgemm@libblas.so", R"(Target("cuda", host="llvm"))",
        "cuDNN 8.9.2.26, TensorRT version: 10.0.1.6, nvidia-cublas-cu12==12.1.3.1"})
    EXPECT_EQ(redacted(text), text);
}

TEST(RedactorTest, ANameThatIsAWordOfMessagesIsReplacedOnlyWhereItIsAName) {
  Redactor redactor({});
  const std::string text = "/home/max/a.py max@pi:~$ (0xd100 bytes, 0xc000 max) pi";
  redactor.collect(text);
  EXPECT_EQ(redactor.clean(text), "/home/user1/a.py user1@host1:~$ (0xd100 bytes, 0xc000 max) pi");
  EXPECT_THAT(redactor.ordinary_words(), ElementsAre("max", "pi"));
}

TEST(RedactorTest, OfAKernelOnlyTheCodeCountsAsOrdinaryWords) {
  Redactor redactor({});
  const std::string kernel = R"(T.sblock("dana"); T.call_extern("puts", "built by fmulder"))";
  redactor.collect("/home/dana /home/fmulder");
  redactor.collect_code(kernel);
  EXPECT_EQ(redactor.clean(kernel), R"(T.sblock("dana"); T.call_extern("puts", "built by user1"))");
}

TEST(RedactorTest, TheUsersOwnPatterns) {
  EXPECT_EQ(redacted("preProjectX7 ProjectX7 ProjectX8", {R"(ProjectX\d)", "z*"}),
            "preredacted1 redacted1 redacted2");
  EXPECT_THAT(error_of([] { Redactor({"("}); }), HasSubstr("--redact '('"));
}

TEST(RedactorTest, ACleanedTextStaysAsItIs) {
  const std::string once = redacted("/home/alice bob@box7:~ 10.1.1.1 TOKEN=abcdef12");
  EXPECT_EQ(redacted(once), once);
}

TEST(MarkdownTest, OnlyWhatCouldBeMarkupIsEscaped) {
  EXPECT_EQ(markdown::with_code("`f`. Use call_extern, _not_ this"),
            R"(`f`. Use call_extern, \_not\_ this)");
  EXPECT_EQ(markdown::escaped("12. a"), R"(12\. a)");
  EXPECT_EQ(markdown::escaped("www.a.example http://b"), R"(www\.a.example http\://b)");
  EXPECT_EQ(markdown::escaped(" - a"), R"( \- a)");
}

TEST(MarkdownTest, FencesOutgrowTheText) {
  EXPECT_EQ(markdown::code("a``b"), "``` a``b ```");
  EXPECT_EQ(markdown::code_block("````\n\x1b"), "`````text\n````\n\\x1b\n`````\n\n");
  EXPECT_EQ(markdown::with_code("<b> `<i>` `"), "\\<b\\> `<i>` \\`");
}

}  // namespace
}  // namespace tvtriage
