#include "base/text.h"

#include "report/layout.h"
#include "support.h"

namespace tvtriage {
namespace {

TEST(Text, ControlCharactersAndBadBytesAreSpelledOut) {
  EXPECT_EQ(printable("a\x1b[2J\r\n\tb"), "a\\x1b[2J\\x0d\n\tb");
  EXPECT_EQ(printable("\xc2\x9b \x9b \xe0\x80\x9b é"), "\\u009b \\x9b \\xe0\\x80\\x9b é");
  EXPECT_EQ(printable_line("a\nb"), "a b");
}

TEST(Text, ClipCutsBetweenCharacters) {
  EXPECT_EQ(clip("ééééé", 8), "éé...");
  EXPECT_EQ(clip("short", 5), "short");
}

TEST(Text, ShellWordsStayText) {
  EXPECT_EQ(shell_quote("run-2.tvt"), "run-2.tvt");
  EXPECT_EQ(shell_quote("it's $(here)"), "'it'\\''s $(here)'");
  EXPECT_EQ(shell_quote(""), "''");
}

TEST(Text, NumbersBecomeRanges) {
  EXPECT_EQ(number_ranges({1, 2, 3, 5, 7, 8}), "1-3, 5, 7-8");
  EXPECT_EQ(number_ranges({1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 22}),
            "1, 3, 5, 7, 9, 11, 13, 15, 17, 19 and 2 more");
}

TEST(Text, DeepJsonIsRefusedButBracketsInStringsAreNot) {
  const std::string brackets(1000, '[');
  EXPECT_THAT(error_of([&] { parse_json(brackets); }), HasSubstr("nested"));
  EXPECT_EQ(parse_json("\"\\\"" + brackets + "\""), "\"" + brackets);
}

}  // namespace
}  // namespace tvtriage
