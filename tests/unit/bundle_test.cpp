#include "bundle/bundle.h"

#include "bundle/seal.h"
#include "bundle/zip_archive.h"
#include "bundle/zip_form.h"
#include "support.h"

namespace tvtriage {
namespace {

// Every record and every byte of every file.
Json everything_in(const Bundle& bundle) {
  Json all = Json::array();
  const auto add = [&](const auto& record) {
    all.push_back(json_with_files(record));
    for (const auto& [name, file] : record.files) EXPECT_EQ(bundle.read(file).size(), file.size);
  };
  for (const Run& run : bundle.runs()) add(run);
  for (const auto& [id, task] : bundle.tasks()) add(task);
  bundle.for_each_candidate(add);
  return all;
}

class BundleTest : public testing::Test {
 protected:
  BundleTest() {
    Bundle bundle = Bundle::create(create_at_free_name(path), "draft");
    bundle.transaction([&] {
      bundle.put(tvtriage::Run{.command = {"python", "tune.py"}, .ended = 2});
      bundle.put(Task{.id = 1, .name = "matmul"});
      const FileRef first = bundle.put_file(source + "one");
      bundle.put(Candidate{.number = 1, .task = 1, .files = {{"ir.py", first}}});
      bundle.put(Candidate{.number = 2,
                           .task = 1,
                           .outcome = Outcome::kFailed,
                           .step = Step::kCostModel,
                           .files = {{"ir.py", bundle.put_file(source + "two", &first)},
                                     {"empty", bundle.put_file("")}}});
    });
  }

  void alter(const std::string& sql) const {
    sqlite::Database(path, sqlite::Database::Access::kReadWrite, "test").execute_script(sql);
  }
  std::string error_on_reading() const {
    return error_of([&] { everything_in(Bundle::open(path)); });
  }

  const TempDir folder;
  const fs::path path = folder.path() / "run.tvt";
  const fs::path zip = folder.path() / "bug.zip";
  const std::string source = std::string("\0\xff", 2) + "for i in range(1024): c[i] = a[i] + b[i]";
};

TEST_F(BundleTest, FilesComeBackByteForByte) {
  const Bundle bundle = Bundle::open(path);
  EXPECT_EQ(bundle.read(bundle.candidate(2).files, "ir.py"), source + "two");
  EXPECT_EQ(bundle.candidate(2).step, Step::kCostModel);
  EXPECT_EQ(bundle.read(bundle.candidate(2).files.at("empty")), "");
}

TEST_F(BundleTest, BothFormsHoldTheSame) {
  write_zip(Bundle::open(path), {}, zip);
  EXPECT_EQ(everything_in(Bundle::open(zip)), everything_in(Bundle::open(path)));
}

TEST_F(BundleTest, ACutAtAnyLengthIsRefusedByName) {
  write_zip(Bundle::open(path), {}, zip);
  const fs::path cut = folder.path() / "cut";
  for (const fs::path& whole : {path, zip}) {
    const std::string bytes = read_file(whole, kMiB);
    for (std::size_t size = 0; size < bytes.size(); size += size < 200 ? 1 : 53) {
      write_file(cut, bytes.substr(0, size));
      ASSERT_THAT(error_of([&] { Bundle::open(cut); }), StartsWith(cut.native() + ": ")) << size;
    }
  }
}

TEST_F(BundleTest, WhatIsSalvagedFromACutAtAnyLengthReadsWhole) {
  write_zip(Bundle::open(path), {}, zip);
  const fs::path cut = folder.path() / "salvaged";
  Bundle::salvage_from_now_on(cut);
  for (const fs::path& whole : {path, zip}) {
    const std::string bytes = read_file(whole, kMiB);
    int opened = 0;
    for (std::size_t size = 0; size < bytes.size(); size += 1 + bytes.size() / 16) {
      write_file(cut, bytes.substr(0, size));
      if (error_of([&] { Bundle::open(cut); }).starts_with(cut.native() + ": ")) continue;
      everything_in(Bundle::open(cut));
      ++opened;
    }
    EXPECT_GT(opened, 0) << whole;
  }
}

TEST_F(BundleTest, SalvageDoesNotMakeManyCandidatesOfAFewFarApart) {
  Bundle bundle = Bundle::resume(path);
  bundle.transaction([&] {
    for (std::int64_t each = 1; each <= 20; ++each)
      bundle.put(Candidate{.number = each * 4000, .task = 1});
  });
  write_zip(bundle, {}, zip);
  for (const fs::path& damaged : {path, zip}) {
    Bundle::salvage_from_now_on(damaged);
    const Bundle salvaged = Bundle::open(damaged);
    EXPECT_EQ(salvaged.candidate(3999).outcome, Outcome::kUnfinished);
    EXPECT_THAT(error_of([&] { salvaged.candidate(7999); }), HasSubstr("no candidate 7999"));
    EXPECT_THAT(salvaged.runs().front().gaps.back(), HasSubstr("3 to 3999"));
  }
}

TEST_F(BundleTest, FilesThatAreAllFillerAreRefusedOnceTheyAddUp) {
  Bundle bundle = Bundle::resume(path);
  const FileRef filler = bundle.put_file(std::string(64 * kMiB, 'a'));
  EXPECT_THAT(error_of([&] {
                for (int each = 0; each < 17; ++each) bundle.read(filler);
              }),
              HasSubstr("over 1000 times"));
}

TEST_F(BundleTest, AnIndexOfAStrangersOwnIsRefused) {
  alter("CREATE INDEX odd ON candidates (length(record))");
  EXPECT_THAT(error_on_reading(), HasSubstr("that no bundle does"));
}

TEST_F(BundleTest, AFileWithOtherContentIsNoticed) {
  alter("UPDATE blobs SET (size, data) = (SELECT size, data FROM blobs WHERE id = 3) WHERE id = 1");
  EXPECT_THAT(error_on_reading(), HasSubstr("does not match"));
}

TEST_F(BundleTest, ABlobThatIsItsOwnBaseIsNoticed) {
  alter("UPDATE blobs SET base = id");
  EXPECT_THAT(error_on_reading(), HasSubstr("does not match"));
}

TEST_F(BundleTest, AViewInPlaceOfATableIsRefused) {
  alter("DROP TABLE tasks; CREATE VIEW tasks AS SELECT 1 AS id, '{}' AS record");
  EXPECT_THAT(error_on_reading(), HasSubstr("table is missing or was altered"));
}

TEST_F(BundleTest, ANameThatLeavesItsFolderIsRefused) {
  alter("UPDATE files SET name = '../../x' WHERE name = 'empty'");
  EXPECT_THAT(error_on_reading(), HasSubstr("leaves its folder"));
}

TEST_F(BundleTest, ARecordOfTheWrongShapeIsNamed) {
  alter(R"(UPDATE candidates SET record = '{"number": 2, "arguments": 7}' WHERE id = 2)");
  EXPECT_THAT(error_on_reading(), HasSubstr("candidate 2: 'arguments' has the wrong type"));
}

TEST_F(BundleTest, AZipMemberLargerThanItsManifestSaysIsRefused) {
  ZipWriter writer(zip, 0);
  writer.add("manifest.json",
             R"({"format": "tvtriage-bundle", "version": 1, "runs": [], "tasks": [],
      "candidates": [{"number": 1, "files": {"bomb": {"sha256": "0", "size": 10}}}]})");
  writer.add("candidates/1/bomb", std::string(10 * kMiB, '\0'));
  writer.finish();
  EXPECT_THAT(error_of([&] { Bundle::open(zip); }), HasSubstr("unpacks to over 10 bytes"));
}

TEST(Seal, CoversTheKeyAndAllThatReplayRuns) {
  const Sealer sealer("mine");
  Task task{.files = {{"builder.pickle", {"aa", 1}}}};
  Candidate candidate{.files = {{"artifact/a.tar", {"bb", 1}}}};
  candidate.seal = sealer.seal(task, candidate);
  EXPECT_TRUE(sealer.is_own(task, candidate));
  EXPECT_FALSE(Sealer("theirs").is_own(task, candidate));
  Candidate swapped = candidate;
  swapped.files.begin()->second.sha256 = "cc";
  EXPECT_FALSE(sealer.is_own(task, swapped));
  task.files.begin()->second.sha256 = "cc";
  EXPECT_FALSE(sealer.is_own(task, candidate));
}

// Written by the first release from examples/tune.py. Never regenerate them.
TEST(ReleasedFormats, Version1OpensWholeInBothForms) {
  const Bundle bundle = Bundle::open(FIXTURES "/bundles/v1.tvt");
  EXPECT_EQ(everything_in(bundle), everything_in(Bundle::open(FIXTURES "/bundles/v1.zip")));
  EXPECT_EQ(bundle.tasks().size(), 3);
  EXPECT_EQ(bundle.candidate(4).worker.signal, "SIGSEGV");
  EXPECT_EQ(bundle.candidate(9).outcome, Outcome::kPassed);
  EXPECT_THAT(bundle.read(bundle.candidate(1).files, file_name::kRunOutput),
              HasSubstr("fast_gelu"));
}

TEST(ReleasedFormats, Version2OpensWholeInBothForms) {
  const Bundle bundle = Bundle::open(FIXTURES "/bundles/v2.tvt");
  const Bundle zip = Bundle::open(FIXTURES "/bundles/v2.zip");
  EXPECT_EQ(everything_in(bundle).size(), everything_in(zip).size());
  for (const Bundle* each : {&bundle, &zip}) {
    EXPECT_EQ(each->candidate(5).like, 4);
    EXPECT_THAT(each->read(each->candidate(1).files, file_name::kRunOutput),
                HasSubstr("fast_gelu"));
    EXPECT_EQ(names_under(each->candidate(4).files, file_name::kAttemptFolder).size(), 1);
  }
}

}  // namespace
}  // namespace tvtriage
