#include "export/redactor.h"

#include "base/toml_file.h"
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

toml::table private_patterns() { return toml::parse(private_patterns_file().front().text); }

TEST(RedactorTest, EveryPatternHasExamplesAndNoPartOfTheirValuesIsLeft) {
  const toml::table file = private_patterns();
  for (const toml::node& pattern : *file["pattern"].as_array()) {
    const toml::array* examples = pattern.at_path("examples").as_array();
    ASSERT_TRUE(examples != nullptr && !examples->empty()) << pattern.source();
    for (const toml::node& example : *examples) {
      std::string line = example.at_path("[0]").value_or(std::string());
      const std::string value = example.at_path("[1]").value_or(std::string());
      // In "@@@", a host comes after the @ and anything else before it.
      const bool is_host = pattern.at_path("kind") == "host";
      line.replace(is_host ? line.rfind("@@") : line.find("@@"), 2, value);
      for (const std::string& part : {value.substr(0, 5), value.substr(value.size() - 4)})
        EXPECT_THAT(redacted(line), testing::Not(HasSubstr(part))) << line;
    }
  }
}

TEST(RedactorTest, EvidenceStays) {
  const toml::table file = private_patterns();
  for (const toml::node& node : *file["near_misses"].as_array()) {
    const std::string text = node.value_or(std::string());
    EXPECT_EQ(redacted(text), text);
  }
}

TEST(RedactorTest, ColourCodesHideNothing) {
  EXPECT_EQ(redacted("\x1b[01;32mdana@labpi\x1b[00m:\x1b[01;34m~/tvm\x1b[00m$ ls"),
            "\x1b[01;32muser1@host1\x1b[00m:\x1b[01;34m~/tvm\x1b[00m$ ls");
}

TEST(RedactorTest, AFolderThatMayBeAPersonsIsReplacedOnlyInPaths) {
  EXPECT_EQ(redacted("/scratch/tbanerjee/resnet/tvm/python/a.py: resnet failed"),
            "/scratch/folder1/folder2/tvm/python/a.py: resnet failed");
}

TEST(RedactorTest, TheRunsOwnUserLeavesEveryPathHoweverShort) {
  for (const std::string user : {"wu", "max", "qbrandt"}) {
    Redactor redactor({});
    redactor.collect_host({{"user", user}});
    EXPECT_EQ(redactor.clean(fmt::format("/tmp/{0}2026/a /var/{0}_runs /opt/a/{0}", user)),
              "/tmp/user12026/a /var/user1_runs /opt/a/user1");
    const std::string code = "a[i]/max + n/max(b, c) //max\n/opt/maxwell";
    EXPECT_EQ(redactor.clean(code), code);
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
