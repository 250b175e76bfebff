// Runs the examples and near misses of every signature against the whole catalogue.
#include <gmock/gmock.h>

#include <gtest/gtest.h>
#include <set>

#include "base/text.h"
#include "triage/logs/log_triage.h"
#include "triage/matching/facts.h"
#include "triage/matching/required_literals.h"

namespace tvtriage {
namespace {

using testing::HasSubstr;
using testing::Not;

const Catalogue& catalogue() {
  static const Catalogue loaded(read_signatures({}, Builtin::kChecked));
  return loaded;
}

std::vector<Finding> findings_in(std::string_view log) {
  static const KeywordFinder finder(catalogue());
  return triage_log(log, catalogue(), finder).findings;
}

void check_example(const Signature& signature, const Pattern& pattern, const Example& example) {
  SCOPED_TRACE(signature.id + ": " + example.text);
  EXPECT_TRUE(pattern.regex.found_in(example.text) || contains(example.text, "\n"));
  if (pattern.harmless) {
    EXPECT_TRUE(findings_in(example.text).empty());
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

// Those at the top level, outside every group and class.
std::vector<std::string> alternatives_of(const std::string& regex) {
  const std::string flags = regex.starts_with("(?i)") ? "(?i)" : "";
  std::vector<std::string> parts = {flags};
  int depth = 0;
  bool in_class = false;
  for (std::size_t at = flags.size(); at < regex.size(); ++at) {
    const char each = regex[at];
    if (each == '|' && depth == 0 && !in_class) {
      parts.push_back(flags);
      continue;
    }
    parts.back() += each;
    if (each == '\\') parts.back() += regex[++at];
    if (!in_class) depth += each == '(' ? 1 : each == ')' ? -1 : 0;
    in_class = each == '[' || (in_class && each != ']');
  }
  return parts;
}

TEST(Signatures, EveryAlternativeHasAnExample) {
  EXPECT_THAT(alternatives_of(R"(a(b|c)|[|(]\|d)"), testing::ElementsAre("a(b|c)", R"([|(]\|d)"));
  for (const Signature& signature : catalogue().signatures()) {
    for (const Pattern& pattern : signature.patterns) {
      for (const std::string& alternative : alternatives_of(pattern.regex.source())) {
        const Regex regex("(?m)" + alternative);
        EXPECT_TRUE(std::any_of(pattern.examples.begin(), pattern.examples.end(),
                                [&](const Example& each) { return regex.found_in(each.text); }))
            << signature.id << ": " << alternative;
      }
    }
  }
}

TEST(Signatures, EveryTermInAdviceExists) {
  const AdviceVocabulary& vocabulary = *catalogue().unknown().vocabulary;
  std::set<std::string> known = {"@tracker_host", "@tracker_port", "@tracker_key"};
  std::string all;
  for (const AdviceCase& term : vocabulary.terms) {
    known.insert("@" + term.situations.front());
    all += term.text;
  }
  for (const Signature& cause : catalogue().signatures()) {
    all += cause.advice;
    for (const AdviceCase& each : cause.advice_cases) all += each.text;
    for (const Pattern& each : cause.patterns) all += each.advice;
  }
  for (const std::string& name : facts_named_in(all))
    EXPECT_TRUE(!name.starts_with('@') || known.contains(name)) << name;
}

// Whatever the message, in a run on another back end, platform or tuner.
TEST(Signatures, AdviceNamesNothingThatTheRunLacks) {
  struct Case {
    std::string RunContext::*field;
    std::string value;
    Regex foreign;
  };
  const std::vector<Case> cases = {
      {&RunContext::backend, "metal", Regex("nvidia-smi|compute-sanitizer|CUDA|rocm|clinfo")},
      {&RunContext::backend, "rocm", Regex("nvidia-smi|compute-sanitizer|CUDA|sm_\\d")},
      {&RunContext::backend, "vulkan", Regex("nvidia-smi|CUDA|CUBLAS")},
      {&RunContext::platform, "macos", Regex("adb |dmesg|`ldd`|\\bLD_LIBRARY_PATH|lscpu")},
      {&RunContext::platform, "windows", Regex("adb |dmesg|`ldd`|LD_LIBRARY_PATH|g\\+\\+")},
      {&RunContext::tuner_name, "AutoTVM",
       Regex("timeout_sec|f_export|max_workers|RPCConfig|postproc")},
      {&RunContext::tuner_name, "auto_scheduler",
       Regex("timeout_sec|f_export|max_workers|RPCConfig")},
      {&RunContext::tuner_name, "MetaSchedule", Regex("build_func|n_parallel|HardwareParams")}};
  for (const auto& [field, value, foreign] : cases) {
    RunContext context{.source = AdviceSource::kBundle};
    context.*field = value;
    for (const Signature& cause : catalogue().signatures()) {
      // Only CUDA and ROCm report another architecture with no word of which.
      if (cause.id == "target-mismatch" && value != "rocm") continue;
      Diagnosis diagnosis{{&cause}};
      advise(diagnosis, context);
      EXPECT_FALSE(foreign.found_in(diagnosis.advice)) << value << ": " << diagnosis.advice;
    }
  }
}

TEST(Signatures, AdviceNamesOnlyCommandsOfUseToItsReader) {
  for (const Signature& cause : catalogue().signatures()) {
    for (const Pattern& pattern : cause.patterns) {
      for (const auto source : {AdviceSource::kLog, AdviceSource::kReplay, AdviceSource::kDoctor}) {
        Diagnosis diagnosis{{&cause}};
        diagnosis.pattern = &pattern;
        diagnosis.situation = pattern.situation;
        advise(diagnosis, {.source = source});
        EXPECT_THAT(diagnosis.advice, Not(HasSubstr("tvtriage replay")));
        EXPECT_TRUE(!diagnosis.advice.empty() || cause.is_unknown()) << cause.id;
      }
    }
  }
}

// Whichever pattern decided, even one of TVM's, unless only TVM has that cause.
TEST(Signatures, OtherTunersGetNoAdviceOfTvms) {
  const Regex of_tvm(
      "TVM|tvm[._]|USE_[A-Z]|config\\.cmake|[a-z]Builder|[A-Za-z]Runner|max_shared_memory_per|"
      "mtriple|MetaSchedule|auto_scheduler|sch\\.");
  const auto is_tvms = [](const Pattern& each) { return each.owner == &default_tuner(); };
  for (const char* name : {"Triton", "Inductor", "Helion", "TileLang"}) {
    std::set<std::string> wrong;
    for (const Signature& cause : catalogue().signatures()) {
      if (std::all_of(cause.patterns.begin(), cause.patterns.end(), is_tvms)) continue;
      for (const Pattern& pattern : cause.patterns) {
        Diagnosis diagnosis{{&cause}};
        diagnosis.pattern = &pattern;
        diagnosis.situation = pattern.situation;
        advise(diagnosis, {.tuner_name = name});
        if (of_tvm.found_in(diagnosis.advice)) wrong.insert(cause.id);
      }
    }
    EXPECT_THAT(wrong, testing::IsEmpty()) << name;
  }
}

TEST(Signatures, NearMissesDoNotGiveTheCause) {
  for (const Signature& signature : catalogue().signatures()) {
    EXPECT_TRUE(signature.is_unknown() || !signature.near_misses.empty()) << signature.id;
    for (const std::string& text : signature.near_misses) {
      EXPECT_NE(diagnose({.error = text}, catalogue()).cause->id, signature.id) << text;
      for (const Finding& finding : findings_in(text)) {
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
        kNoProgress, kNoOptIn, kSessionLimit})
    EXPECT_EQ(claimed.count(each), 1) << each;
}

TEST(Signatures, EachSituationOfAPatternHasAdvice) {
  for (const Signature& cause : catalogue().signatures()) {
    for (const Pattern& pattern : cause.patterns) {
      if (pattern.situation.empty()) continue;
      const RunContext context{pattern.owner != nullptr ? pattern.owner : &default_tuner()};
      EXPECT_NE(cause.advice_for(pattern.situation, context), cause.advice_for("", context))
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
