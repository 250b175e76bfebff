// From a file's bytes to clean lines.
#include <zstd.h>

#include "logs.h"
#include "triage/logs/line_reader.h"

namespace tvtriage {
namespace {

constexpr const char* kError = "ld: a.o: undefined reference to `my_exp'\n";

std::vector<std::string> lines_of(std::string_view bytes) {
  const Source source = source_of_memory(bytes);
  LineReader reader(*source, {});
  std::vector<std::string> lines;
  for (Line line; reader.next(line);) lines.push_back(fmt::format("{}:{}", line.number, line.text));
  return lines;
}

std::string zstd_of(std::string_view text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return packed;
}

TEST(Lines, KeepTheNumbersThatAnEditorShows) {
  EXPECT_THAT(lines_of("a\r\nb\rc\\nd\ne"), ElementsAre("1:a", "2:b", "2:c", "2:d", "3:e"));
}

TEST(Lines, BackslashesOfWindowsPathsAndQuotedSourceStay) {
  EXPECT_THAT(lines_of(R"(at C:\new\tvm\run.py)"), ElementsAre(R"(1:at C:\new\tvm\run.py)"));
  EXPECT_THAT(lines_of("  File \"a.py\", line 1, in f\n    print(\"a\\nb\")").back(),
              "2:    print(\"a\\nb\")");
}

TEST(Lines, AnErrorIsFoundAnywhereInALineOverTheLimit) {
  for (std::size_t short_by = 0; short_by < 40; short_by += 13) {
    const std::string padding(LineReader::kMaxLineLength - short_by, ' ');
    EXPECT_THAT(causes_in(padding + kError), ElementsAre("missing-symbol 1")) << short_by;
  }
}

TEST(Bytes, AHoleOfZerosIsNotBinary) {
  const std::string hole(20000, '\0');
  EXPECT_THAT(causes_in(hole + kError), ElementsAre("missing-symbol 1"));
  EXPECT_THAT(causes_in("started the run\n" + hole + kError), ElementsAre("missing-symbol 1"));
  EXPECT_THAT(error_of([&] { triage_of_log(hole); }), HasSubstr("only zero bytes"));
}

TEST(Bytes, ACompressedLogThatIsCutOffGivesWhatCameBefore) {
  const std::string second = zstd_of(traceback("KeyError: 1"));
  const Triage triage = triage_of_log(zstd_of(kError) + second.substr(0, second.size() / 2));
  EXPECT_EQ(triage.findings.at(0).diagnosis.cause->id, "missing-symbol");
  EXPECT_THAT(triage.notes, ElementsAre(HasSubstr("cut off or damaged")));
  EXPECT_THAT(error_of([&] { triage_of_log(second.substr(0, 9)); }),
              HasSubstr("cut off or damaged"));
}

}  // namespace
}  // namespace tvtriage
