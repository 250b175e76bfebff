#include "share/redactor.h"

#include "report/markdown.h"
#include "support.h"

namespace tvtriage {
namespace {

std::string redacted(const std::string& text, const std::vector<std::string>& patterns = {}) {
  Redactor redactor(patterns);
  redactor.study(text);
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

TEST(RedactorTest, CodeVersionsAndPublicSitesStay) {
  for (const char* text :
       {"driver 535.104.05.1, cuda-12.2.0.1, v1.2.3.4, 1.2.3.4.5",
        "10:00:01 tvm::runtime::Add dec::add",
        "_ZN3tvm7runtime6detail17LogFatalImpl8FinalizeB5cxx11Ev", "memcpy@GLIBC_2.14 c = a@b",
        "https://github.com/apache/tvm/issues", "token = self.token; password=None",
        "fused_nn_conv2d_add_nn_relu_12_kernel0 Conv2dNCHWcInt8WinogradTransform3x3Kernel",
        R"(T.sblock("root") T.serial(128) for i in serial: 0)",
        "error: unexpected token: identifier"})
    EXPECT_EQ(redacted(text), text);
}

TEST(RedactorTest, ANameThatIsAWordOfMessagesIsReplacedOnlyWhereItIsAName) {
  Redactor redactor({});
  const std::string text = "/home/max/a.py max@pi:~$ (0xd100 bytes, 0xc000 max) pi";
  redactor.study(text);
  EXPECT_EQ(redactor.clean(text), "/home/user1/a.py user1@host1:~$ (0xd100 bytes, 0xc000 max) pi");
  EXPECT_THAT(redactor.ordinary_words(), ElementsAre("max", "pi"));
}

TEST(RedactorTest, OfAKernelOnlyTheCodeCountsAsOrdinaryWords) {
  Redactor redactor({});
  const std::string kernel = R"(T.sblock("dana"); T.call_extern("puts", "built by fmulder"))";
  redactor.study("/home/dana /home/fmulder");
  redactor.study_code(kernel);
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
  EXPECT_EQ(markdown::escaped(" - a"), R"( \- a)");
}

TEST(MarkdownTest, FencesOutgrowTheText) {
  EXPECT_EQ(markdown::code("a``b"), "``` a``b ```");
  EXPECT_EQ(markdown::code_block("````\n\x1b"), "`````text\n````\n\\x1b\n`````\n\n");
  EXPECT_EQ(markdown::with_code("<b> `<i>` `"), "\\<b\\> `<i>` \\`");
}

}  // namespace
}  // namespace tvtriage
