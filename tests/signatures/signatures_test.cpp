// Runs the examples and near misses of every signature against the whole catalogue.
#include <gmock/gmock.h>

#include <gtest/gtest.h>
#include <set>

#include "base/text.h"
#include "triage/logs/log_triage.h"
#include "triage/matching/required_literals.h"

namespace tvtriage {
namespace {

using testing::HasSubstr;
using testing::Not;

const Catalogue& catalogue() {
  static const Catalogue loaded(read_signatures({}, Builtin::kChecked));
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
  for (const Signature& signature : Catalogue::builtin().signatures()) {
    for (const Pattern& pattern : signature.patterns) {
      const std::string& regex = pattern.regex.source();
      EXPECT_TRUE(!required_literals(regex, LiteralScanner::kMinLength).texts.empty() ||
                  Catalogue::builtin().is_short_message(regex.substr(1, regex.size() - 2)))
          << regex;
    }
  }
}

TEST(Signatures, EachFileIsNamedForItsCause) {
  const auto check = [](const fs::path& name, std::string_view text) {
    if (name.extension() != ".toml" || name.parent_path().filename() == "general") return;
    const SignatureFile file(text, name);
    EXPECT_EQ(file.extends().empty() ? file.define().id : file.extends(), name.stem());
  };
  for (const auto& [name, text] : builtin_signatures()) check(name, text);
  for (const Tuner& tuner : tuners()) {
    for (const auto& [name, text] : tuner.files) check(name, text);
  }
}

TEST(Signatures, LeavingOutTheExamplesLeavesEveryPattern) {
  const auto regexes_of = [](Builtin reading) {
    std::vector<std::string> regexes;
    for (const Signature& cause : read_signatures({}, reading).causes) {
      for (const Pattern& pattern : cause.patterns) regexes.push_back(pattern.regex.source());
    }
    return regexes;
  };
  EXPECT_EQ(regexes_of(Builtin::kWithoutExamples), regexes_of(Builtin::kWhole));
}

TEST(Signatures, EveryProofHasOneCause) {
  using namespace proof;  // NOLINT(google-build-using-namespace): all of it is listed
  std::multiset<std::string_view> claimed;
  for (const Signature& cause : catalogue().signatures())
    claimed.insert(cause.proofs.begin(), cause.proofs.end());
  for (const std::string_view each :
       {kSharedMemory, kThreads, kGrid, kMachine, kObjectFormat, kOverstatedTarget, kNoDevice,
        kNoServer, kUnreachable, kMissingPackage, kMissingTool, kFailedCommand, kLostRecords,
        kNoProgress})
    EXPECT_EQ(claimed.count(each), 1) << each;
}

TEST(Signatures, EachSituationOfAPatternHasAdvice) {
  for (const Signature& cause : catalogue().signatures()) {
    for (const Pattern& pattern : cause.patterns) {
      if (pattern.situation.empty()) continue;
      EXPECT_NE(cause.advice_for(pattern.situation, {}), cause.advice_for("", {}))
          << cause.id << ": " << pattern.situation;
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
