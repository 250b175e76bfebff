#include "triage/matching/signature_file.h"
#include "support.h"
#include "triage/matching/diagnosis.h"

namespace tvtriage {
namespace {

std::string error_with(const std::string& more) {
  const std::string head = "id = 'x'\ntitle = 't'\nexplanation = 'e'\nscope = 'setup'\n";
  return error_of([&] { SignatureFile(head + more, "team/x.toml").define(); });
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

class OwnSignatures : public testing::Test {
 protected:
  Catalogue with(std::string_view toml) const {
    write_file(folder_.path() / "own.toml", toml);
    return Catalogue(read_signatures({folder_.path()}, Builtin::kWhole));
  }

 private:
  TempDir folder_;
};

TEST_F(OwnSignatures, AnExtensionAddsPatternsAndAdviceForSomeRuns) {
  const Catalogue catalogue = with(R"(
    extends = "out-of-memory"
    [[advice_case]]
    backends = ["metal"]
    steps = ["allocate"]
    advice = "Close other apps."
    [[pattern]]
    regex = 'our pool is exhausted')");
  const auto advice_for = [&](const char* backend, Step step) {
    const Task task{.target = Target(Json{{"kind", backend}})};
    const Diagnosis diagnosis = diagnose(
        {.step = step, .error = "our pool is exhausted", .context = context_of(task)}, catalogue);
    EXPECT_EQ(diagnosis.cause->id, "out-of-memory");
    return diagnosis.advice;
  };
  EXPECT_EQ(advice_for("metal", Step::kAllocate), "Close other apps.");
  EXPECT_NE(advice_for("metal", Step::kBuild), "Close other apps.");
  EXPECT_NE(advice_for("cuda", Step::kAllocate), "Close other apps.");
  EXPECT_THAT(error_of([&] { with("\nextends = 'gremlins'"); }),
              HasSubstr("own.toml:2: no cause is named 'gremlins'"));
}

TEST_F(OwnSignatures, AFileFromBeforeTraitsKeepsThoseOfTheCauseThatItReplaces) {
  const Catalogue catalogue = with(
      "id = 'relocation-format'\ntitle = 't'\nexplanation = 'e'\nscope = 'setup'\nadvice = 'ours'");
  EXPECT_TRUE(catalogue.cause("relocation-format").has(Trait::kWrongMachine));
  EXPECT_TRUE(catalogue.cause("relocation-format").patterns.empty());
  EXPECT_EQ(proven(catalogue, proof::kMachine, Json::object(), {}).advice, "ours");
}

}  // namespace
}  // namespace tvtriage
