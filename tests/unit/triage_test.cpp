#include "report/findings_report.h"
#include "support.h"
#include "triage/diagnosis/bundle_triage.h"

namespace tvtriage {
namespace {

constexpr const char* kPasses = "";
constexpr const char* kLinkerError = "ld: lib0.o: Relocations in generic ELF (EM: 183)";

Triage triage_of(const std::vector<std::string>& errors, const Run& run = {.ended = 1}) {
  Bundle bundle = Bundle::create_temporary("test");
  bundle.put(run);
  bundle.put(Task{.id = 1});
  std::int64_t number = 0;
  for (const std::string& error : errors) {
    bundle.put(Candidate{.number = ++number,
                         .task = 1,
                         .outcome = error.empty() ? Outcome::kPassed : Outcome::kFailed,
                         .files = {{"error.txt", bundle.put_file(error)}}});
  }
  return triage_bundle(bundle, Catalogue::builtin());
}

std::vector<std::string> causes_of(const Triage& triage) {
  std::vector<std::string> causes;
  causes.reserve(triage.findings.size());
  for (const Finding& finding : triage.findings) causes.push_back(finding.diagnosis.cause->id);
  return causes;
}

TEST(Triage, SetUpComesFirstThenKnownByCountThenUnknownThenExpected) {
  const std::string skipped = "InstantiationError: Skipped because of invalid gpu kernel";
  const std::string slow = "LocalBuilder: Timeout, killed after 30 seconds";
  const Triage triage = triage_of({skipped, skipped, skipped, "odd", "odd", "odd",
                                   "Subprocess terminated", slow, slow, kLinkerError});
  EXPECT_THAT(causes_of(triage), ElementsAre("relocation-format", "build-timeout", "worker-crash",
                                             "unknown", "tuner-rejected"));
  EXPECT_THAT(triage.findings[1].candidates, ElementsAre(8, 9));
}

TEST(Triage, ALaterPassInTheTaskShowsThatAFaultIsNotOfTheSetUp) {
  EXPECT_EQ(triage_of({kPasses, kLinkerError}).findings.at(0).diagnosis.scope, Scope::kSetup);
  EXPECT_EQ(triage_of({kLinkerError, kPasses}).findings.at(0).diagnosis.scope, Scope::kCandidate);
}

TEST(Triage, DifferentSymbolsAreDifferentFindings) {
  const Triage triage =
      triage_of({"undefined symbol: f", "undefined symbol: g", "undefined symbol: g"});
  ASSERT_EQ(triage.findings.size(), 2);
  EXPECT_EQ(triage.findings[0].diagnosis.facts["symbol"], "g");
}

TEST(Triage, ATunerThatCrashedIsAFindingAndOneThatTheUserStoppedIsNot) {
  tvtriage::Run run{.ended = 1, .ending = {.signal = "SIGSEGV"}, .environment = {{"tvm", "any"}}};
  EXPECT_THAT(causes_of(triage_of({}, run)), ElementsAre("worker-crash"));
  run.ending.signal = "SIGTERM";
  EXPECT_THAT(causes_of(triage_of({}, run)), ElementsAre("command-failed"));
  run.ending.signal = "SIGINT";
  EXPECT_THAT(causes_of(triage_of({}, run)), ElementsAre());
}

TEST(Triage, TextFromARunCannotDriveTheTerminal) {
  const std::string text =
      triage_text(triage_of({"ValueError: \x1b]0;title\x07"}), "my run.tvt", Style());
  EXPECT_THAT(text, HasSubstr("ValueError: \\x1b]0;title\\x07"));
  EXPECT_THAT(text, HasSubstr("tvtriage show 'my run.tvt' 1"));
}

}  // namespace
}  // namespace tvtriage
