#include <random>

#include "support.h"
#include "triage/matching/catalogue.h"
#include "triage/matching/required_literals.h"

namespace tvtriage {
namespace {

using testing::IsEmpty;

std::vector<std::string> literals_of(std::string_view regex) {
  return required_literals(regex, 4).texts;
}

TEST(RequiredLiterals, AreTheLongestTextThatEveryMatchHas) {
  EXPECT_THAT(literals_of(R"(ab\w+ is too big\.)"), ElementsAre(" is too big."));
  EXPECT_THAT(literals_of("cannot (?:open|read) it|lost file"),
              ElementsAre("cannot open it", "cannot read it", "lost file"));
  EXPECT_THAT(literals_of("[Tt]imed? out"),
              ElementsAre("Time out", "Timed out", "time out", "timed out"));
  EXPECT_THAT(literals_of("errors*!"), ElementsAre("error"));
}

TEST(RequiredLiterals, AreNoneIfAnyMatchCouldLackThem) {
  EXPECT_THAT(literals_of(R"(long enough|\d+)"), IsEmpty());
  EXPECT_THAT(literals_of("(?:optional part)?x"), IsEmpty());
  EXPECT_THAT(literals_of("(?:optional part){0,2}x"), IsEmpty());
  EXPECT_THAT(literals_of(R"(\Qquoted|text\E)"), IsEmpty());
}

std::string random_regex(std::mt19937& random, int depth) {
  const std::vector<std::string> atoms = {"a", "b",    "ab",  "ba",  "abb", "[ab]",
                                          ".", "[^a]", "\\.", "\\b", "(?i)"};
  const std::vector<std::string> repeats = {"", "", "", "", "?", "*", "+", "{2}", "{0,2}", "+?"};
  std::string regex;
  for (auto parts = 1 + random() % 5; parts > 0; --parts) {
    const bool nested = depth > 0 && random() % 4 == 0;
    regex +=
        nested ? "(?:" + random_regex(random, depth - 1) + ")" : atoms[random() % atoms.size()];
    regex += repeats[random() % repeats.size()];
  }
  return random() % 4 == 0 ? regex + "|" + random_regex(random, 0) : regex;
}

TEST(RequiredLiterals, AreInEveryTextThatARandomExpressionMatches) {
  std::mt19937 random(1);
  int checked = 0;
  for (int round = 0; round < 3000; ++round) {
    const Regex regex(random_regex(random, 2));
    const RequiredLiterals required = required_literals(regex.source(), 2);
    const std::vector<std::string>& literals = required.texts;
    for (int sample = 0; sample < 30 && !literals.empty(); ++sample) {
      std::string text;
      for (int i = 0; i < 14; ++i) text += "aabb."[random() % 5];
      if (!regex.found_in(text)) continue;
      ++checked;
      std::size_t first = std::string::npos;
      for (const std::string& each : literals) first = std::min(first, text.find(each));
      ASSERT_TRUE(first != std::string::npos &&
                  regex.found_in(text, required.start_the_match ? first : 0))
          << regex.source() << " on " << text;
    }
  }
  EXPECT_GT(checked, 1000);
}

TEST(LiteralScanner, FindsALiteralOfAnyLengthAtAnyOffset) {
  const std::string words = "Relocations in generic";
  for (std::size_t length = LiteralScanner::kMinLength; length <= words.size(); ++length) {
    const LiteralScanner scanner({{words.substr(0, length), 1}, {"other words", 2}});
    for (std::size_t before = 0; before < 9; ++before) {
      for (std::size_t after = 0; after < 9; ++after) {
        std::vector<std::size_t> offsets;
        scanner.scan(
            std::string(before, 'x') + words.substr(0, length) + std::string(after, 'x'),
            [&](const auto&, std::size_t offset) { return offsets.push_back(offset), true; });
        ASSERT_THAT(offsets, ElementsAre(before)) << length << " " << after;
      }
    }
  }
}

TEST(Catalogue, FindsAMessageInTheMiddleOfAVeryLongLine) {
  const std::string padding(100000, '-');
  const std::string line = padding + " undefined symbol: my_exp " + padding;
  std::vector<Hit> hits;
  Catalogue::builtin().match(line, hits);
  ASSERT_EQ(hits.size(), 1);
  EXPECT_EQ(hits[0].signature->id, "missing-symbol");
}

}  // namespace
}  // namespace tvtriage
