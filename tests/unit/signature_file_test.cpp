#include "support.h"
#include "triage/matching/signature.h"

namespace tvtriage {
namespace {

std::string error_with(const std::string& more) {
  const std::string head = "id = 'x'\ntitle = 't'\nexplanation = 'e'\nscope = 'setup'\n";
  return error_of([&] { parse_signature(head + more, "team/x.toml"); });
}

TEST(SignatureFile, MistakesAreReportedWithFileAndLine) {
  EXPECT_EQ(error_with("advice = 'a'"), "no error");
  EXPECT_EQ(error_with(""), "team/x.toml:1: 'advice' is missing");
  EXPECT_THAT(error_with("advice = "), StartsWith("team/x.toml:5: "));
  EXPECT_EQ(error_with("advice = 'a'\nadvise = 'b'"), "team/x.toml:6: unknown key 'advise'");
  EXPECT_EQ(error_with("advice = 'see {size}'"),
            "team/x.toml:5: 'size' is not declared under [facts]");
  EXPECT_THAT(error_with("advice = 'a'\n[[pattern]]\nregex = 'oops('"),
              StartsWith("team/x.toml:7: bad regular expression"));
  EXPECT_THAT(error_with("advice = 'a'\n[[pattern]]\nregex = '(?P<size>big)'"),
              HasSubstr(":7: 'size' is not"));
  EXPECT_THAT(error_with("advice = 'a'\n[[pattern]]\nregex = 'x*'"),
              HasSubstr("matches an empty line"));
  EXPECT_THAT(error_with("advice = 'a'\n[[pattern]]\nregex = 'x'\nconfidence = 'sure'"),
              HasSubstr(":8: expected one of 'certain'"));
}

}  // namespace
}  // namespace tvtriage
