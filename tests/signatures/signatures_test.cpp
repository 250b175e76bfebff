// Runs the examples and near misses of every signature against the whole catalogue.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "base/file.h"
#include "base/text.h"
#include "triage/logs/log_triage.h"
#include "triage/matching/required_literals.h"

namespace tvtriage {
namespace {

using testing::HasSubstr;
using testing::Not;

std::vector<Signature> read_signatures() {
  const std::set<fs::path> paths(fs::directory_iterator(SIGNATURE_FOLDER), {});
  std::vector<Signature> signatures;
  for (const fs::path& path : paths) {
    signatures.push_back(parse_signature(read_file(path, kMiB), path.native()));
    EXPECT_EQ(signatures.back().id, path.stem());
  }
  return signatures;
}

const Catalogue& catalogue() {
  static const Catalogue loaded(read_signatures());
  return loaded;
}

void check_example(const Signature& signature, const Pattern& pattern, const Example& example) {
  SCOPED_TRACE(signature.id + ": " + example.text);
  EXPECT_TRUE(pattern.regex.found_in(example.text) || contains(example.text, "\n"));
  if (pattern.harmless) {
    EXPECT_TRUE(triage_log(example.text, catalogue()).findings.empty());
    return;
  }
  const Diagnosis diagnosis = diagnose({.step = example.step, .error = example.text}, catalogue());
  ASSERT_EQ(diagnosis.cause->id, signature.id);
  EXPECT_EQ(name_of(diagnosis.scope), name_of(pattern.scope));
  EXPECT_EQ(name_of(diagnosis.confidence), name_of(pattern.confidence));
  for (const auto& fact : example.facts.items()) {
    EXPECT_EQ(dump_json(member(diagnosis.facts, fact.key())), dump_json(fact.value()))
        << fact.key();
  }
  EXPECT_THAT(diagnosis.advice, Not(HasSubstr(" ?"))) << "a placeholder has no value or fallback";
}

TEST(Signatures, EveryPatternHasExamplesThatGiveItsCauseAndFacts) {
  for (const Signature& signature : catalogue().signatures()) {
    for (const Pattern& pattern : signature.patterns) {
      EXPECT_FALSE(pattern.examples.empty()) << signature.id;
      for (const Example& example : pattern.examples) check_example(signature, pattern, example);
    }
  }
}

TEST(Signatures, NearMissesDoNotGiveTheCause) {
  for (const Signature& signature : catalogue().signatures()) {
    EXPECT_TRUE(signature.is_unknown() || !signature.near_misses.empty()) << signature.id;
    for (const std::string& text : signature.near_misses) {
      EXPECT_NE(diagnose({.error = text}, catalogue()).cause->id, signature.id) << text;
      for (const Finding& finding : triage_log(text, catalogue()).findings) {
        EXPECT_NE(finding.diagnosis.cause->id, signature.id) << text;
      }
    }
  }
}

// Any other pattern would have to be tried on every line of a log.
TEST(Signatures, EveryPatternHasLiteralsToBeFoundBy) {
  for (const Signature& signature : catalogue().signatures()) {
    for (const Pattern& pattern : signature.patterns) {
      EXPECT_FALSE(
          required_literals(pattern.regex.source(), LiteralScanner::kMinLength).texts.empty())
          << pattern.regex.source();
    }
  }
}

TEST(Signatures, OnlySymptomsAreExplained) {
  for (const Signature& signature : catalogue().signatures()) {
    for (const std::string& id : signature.explains) {
      EXPECT_TRUE(catalogue().cause(id).symptom) << signature.id << " explains " << id;
    }
  }
}

}  // namespace
}  // namespace tvtriage
