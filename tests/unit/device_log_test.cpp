// Clocks, backlogs and timings that loopback does not have, drawn at random.
#include <fmt/format.h>

#include <cmath>
#include <random>

#include "base/text.h"
#include "base/time_stamp.h"
#include "bundle/digest.h"
#include "capture/backlog_filter.h"
#include "support.h"
#include "triage/device_logs/device_logs.h"
#include "triage/device_logs/timeline.h"

namespace tvtriage {
namespace {

constexpr double kStart = 1'700'000'000;

struct Weather {
  const char* name = "";
  int candidates = 60;
  int devices = 1;
  bool followed = false;
  bool ports = false;
  bool whole_seconds = false;
  bool no_stamps = false;
  bool regular = false;     // every session takes as long as the last
  int backlog = 0;          // sessions of an earlier run
  bool ends_early = false;  // with the backlog
  double drift = 0;
  double jump = 0;     // of the clock, half way
  bool brief = false;  // kernels take milliseconds
  int port_shift = 0;  // half way, each server comes back on the port that is this far from its own
  bool moves_quietly = false;
  unsigned scenes = 20;
  double least_found = 0.95;
  bool new_words = false;  // those of the C++ server from TVM 0.25
};

std::ostream& operator<<(std::ostream& out, const Weather& weather) { return out << weather.name; }

// A run, and the log of its first device, in which each kernel says its number.
class Scene {
 public:
  Scene(const Weather& weather, unsigned seed) : weather_(weather), chance_(seed) {
    bundle_.put(Task{.id = 1});
    double earlier = kStart - 900;
    for (int each = 0; each < weather.backlog; ++each) log_session(next_session(earlier), 0);
    std::vector<double> clocks(weather.devices, kStart);
    for (int number = 1; number <= weather.candidates; ++number) {
      if (number == weather.candidates / 2) {
        offset_ += weather.jump;
        if (weather.port_shift != 0) restart(clocks);
      }
      const auto device = std::min_element(clocks.begin(), clocks.end());
      const Session session = next_session(*device);
      const auto port = first_port_ + (device - clocks.begin());
      bundle_.put(
          Candidate{.number = number,
                    .task = 1,
                    .outcome = Outcome::kPassed,
                    .step = Step::kRun,
                    .device = DeviceRecord(Json{{"address", fmt::format("board:{}", port)}}),
                    .session = session,
                    .files = {{"artifact/tvm_tmp_mod.tar", bundle_.put_file("")}}});
      if (device == clocks.begin() && !weather.ends_early) log_session(session, number);
    }
    bundle_.put(tvtriage::Run{.files = {{"logs/0.jsonl", bundle_.put_file(log_)}}});
  }

  // Counts the kernels whose words are surely their candidate's, and those surely another's.
  void score(int& spoken, int& found, int& wrong) {
    match_logs(bundle_);
    spoken += spoken_;
    bundle_.for_each_candidate([&](const Candidate& candidate) {
      const std::string log = bundle_.read(candidate.files, "logs/a.txt");
      for (const std::string_view line : split_lines(log)) {
        if (line.starts_with(kSharedLine) || !contains(line, "kernel")) continue;
        ++(line.ends_with(fmt::format("kernel {}", candidate.number)) ? found : wrong);
      }
    });
  }

  // Shows a LogMatcher the run as capture would, a few seconds at a time.
  void expect_same_lines_when_matched_as_they_come() {
    Bundle growing = Bundle::create_temporary("growing");
    growing.put(Task{.id = 1});
    tvtriage::Run run;
    LogMatcher matcher;
    const std::vector<std::string_view> lines = split_lines(log_);
    auto line = lines.begin();
    for (int step = 0; line != lines.end() || growing.last_number() < weather_.candidates; ++step) {
      const double now = kStart + 3 * step;
      std::string piece;
      for (; line != lines.end() && number_member(parse_json(*line), "seen", 0) <= now; ++line)
        (piece += *line) += '\n';
      run.files[fmt::format("logs/{:06}.jsonl", step)] = growing.put_file(piece);
      growing.put(run);
      show_candidates(growing, line == lines.end() ? 2 * kStart : now);
      matcher.update(growing);
    }
    match_logs(bundle_);
    bundle_.for_each_candidate([&](const Candidate& whole) {
      EXPECT_EQ(growing.read(growing.candidate(whole.number).files, "logs/a.txt"),
                bundle_.read(whole.files, "logs/a.txt"));
    });
  }

 private:
  void show_candidates(Bundle& growing, double now) const {
    for (std::int64_t number = 1; number <= weather_.candidates; ++number) {
      const bool is_known = number <= growing.last_number();
      if (is_known && growing.candidate(number).outcome == Outcome::kPassed) continue;
      Candidate candidate = bundle_.candidate(number);
      if (candidate.session.dialled > now) return;
      candidate.files = is_known ? growing.candidate(number).files
                                 : Files{{"artifact/tvm_tmp_mod.tar", growing.put_file("")}};
      if (candidate.session.ended > now) {
        candidate.outcome = Outcome::kUnfinished;
        candidate.session.ended = 0;
      }
      growing.put(candidate);
    }
  }

  double between(double least, double most) {
    return weather_.regular ? most + std::uniform_real_distribution(0.0, 0.004)(chance_)
                            : std::uniform_real_distribution(least, most)(chance_);
  }

  void restart(std::vector<double>& clocks) {
    for (double& clock : clocks) clock += between(3, 5);
    first_port_ += weather_.port_shift;
    if (!weather_.moves_quietly)
      log(clocks.front(), fmt::format("bind to 0.0.0.0:{}", first_port_));
  }

  Session next_session(double& clock) {
    Session session{.client_port = std::uniform_int_distribution(32768, 60999)(chance_)};
    session.dialled = clock += between(0.01, 0.3);
    session.connected = clock += between(0.01, 0.05);
    session.loading = clock += between(0.005, 0.05);
    session.loaded = clock += between(0.05, 0.3);
    session.ended = clock +=
        weather_.brief ? between(0.012, 0.03) : between(0.1, weather_.whole_seconds ? 9 : 2);
    return session;
  }

  void log(double time, const std::string& text) {
    const double read = std::fmod(time + offset_ + (time - kStart) * weather_.drift, kSecondsInDay);
    const int whole = static_cast<int>(read);
    std::string stamp = fmt::format("{:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
    if (!weather_.whole_seconds)
      stamp += fmt::format(".{:03}", static_cast<int>((read - whole) * 1e3));
    seen_ = std::max({seen_, kStart - 1, time + between(0.002, 0.08)});
    log_ += stored_form({"a", weather_.followed ? std::optional(seen_) : std::nullopt,
                         weather_.no_stamps ? text : fmt::format("[{}] {}", stamp, text)});
  }

  void log_session(const Session& session, int number) {
    log(session.dialled + 0.003,
        fmt::format("{} 10.0.0.1:{}",
                    weather_.new_words ? "New session from" : "Connection success",
                    weather_.ports ? session.client_port
                                   : std::uniform_int_distribution(32768, 60999)(chance_)));
    log(session.loaded - 0.002, "Load module from /data/rpc/tvm_tmp_mod.tar.so ...");
    log(session.ended - 0.01, fmt::format("kernel {}", number));
    log(session.ended,
        weather_.new_words ? "Finished serving 10.0.0.1" : "Finish serving 10.0.0.1");
    spoken_ += number > 0 ? 1 : 0;
  }

  Weather weather_;
  std::mt19937 chance_;
  double offset_ = std::uniform_real_distribution(0.0, kSecondsInDay)(chance_);
  double seen_ = 0;
  int spoken_ = 0;
  int first_port_ = 9090;
  std::string log_;
  Bundle bundle_ = Bundle::create_temporary("test");
};

class LogMatchingTest : public testing::TestWithParam<Weather> {};

TEST_P(LogMatchingTest, LinesReachTheirCandidatesAndNoOthers) {
  int spoken = 0;
  int found = 0;
  int wrong = 0;
  for (unsigned seed = 0; seed < GetParam().scenes; ++seed)
    Scene(GetParam(), seed).score(spoken, found, wrong);
  EXPECT_EQ(wrong, 0);
  EXPECT_GE(found, GetParam().least_found * spoken);
}

TEST(LogMatcher, GivesWhatOneMatchAtTheEndWould) {
  for (const Weather& weather :
       {Weather{.followed = true}, Weather{.followed = true, .backlog = 40},
        Weather{.devices = 3, .followed = true}, Weather{.followed = true, .no_stamps = true},
        Weather{.followed = true, .whole_seconds = true},
        Weather{.followed = true, .jump = 3600}}) {
    for (unsigned seed = 0; seed < 3; ++seed)
      Scene(weather, seed).expect_same_lines_when_matched_as_they_come();
  }
}

INSTANTIATE_TEST_SUITE_P(
    , LogMatchingTest,
    testing::Values(
        Weather{.name = "Saved"}, Weather{.name = "Followed", .followed = true},
        Weather{.name = "OneCandidate", .candidates = 1},
        Weather{.name = "TwoCandidatesFollowed", .candidates = 2, .followed = true, .backlog = 30},
        Weather{.name = "SavedWithBacklog", .backlog = 100},
        Weather{.name = "FollowedWithBacklog", .followed = true, .backlog = 100},
        Weather{.name = "OnlyAnotherRun", .backlog = 100, .ends_early = true},
        Weather{.name = "FourDevices", .candidates = 200, .devices = 4},
        Weather{.name = "FourDevicesFollowed", .candidates = 200, .devices = 4, .followed = true},
        Weather{.name = "LockStepWithPorts", .devices = 3, .ports = true, .regular = true},
        Weather{.name = "LockStep", .devices = 3, .regular = true, .least_found = 0},
        Weather{.name = "Regular", .regular = true},
        Weather{.name = "RegularFollowed", .followed = true, .regular = true, .backlog = 20},
        Weather{.name = "RegularWithBacklog", .regular = true, .backlog = 20, .least_found = 0},
        Weather{.name = "WholeSeconds", .whole_seconds = true, .backlog = 30},
        Weather{
            .name = "WholeSecondsFollowed", .devices = 2, .followed = true, .whole_seconds = true},
        Weather{.name = "NoStamps", .ports = true, .no_stamps = true},
        Weather{.name = "NoStampsOtherRun", .no_stamps = true, .backlog = 60, .ends_early = true},
        Weather{.name = "NoStampsFollowed",
                .devices = 2,
                .followed = true,
                .no_stamps = true,
                .backlog = 5},
        Weather{.name = "NewerServer", .devices = 3, .ports = true, .new_words = true},
        Weather{.name = "Drift", .candidates = 400, .backlog = 5, .drift = 0.001},
        Weather{.name = "JumpAhead", .backlog = 5, .jump = 17.3},
        Weather{.name = "JumpBack", .backlog = 5, .jump = -21.7},
        Weather{.name = "JumpFollowed", .followed = true, .jump = 3600}),
    [](const auto& each) { return each.param.name; });

// Two servers on one host, so busy that their loads often coincide.
Weather neighbours(Weather weather) {
  weather.candidates = 24;
  weather.devices = 2;
  weather.brief = true;
  weather.scenes = 150;
  return weather;
}

INSTANTIATE_TEST_SUITE_P(
    Neighbours, LogMatchingTest,
    testing::Values(
        neighbours({.name = "BackOnNewPorts", .followed = true, .port_shift = 2}),
        neighbours(
            {.name = "BackUnannounced", .followed = true, .port_shift = 2, .moves_quietly = true}),
        neighbours({.name = "BackOnTheOthersPort", .followed = true, .port_shift = 1}),
        neighbours({.name = "OtherIsBackOnOurPort", .followed = true, .port_shift = -1}),
        neighbours({.name = "Saved", .port_shift = 1, .least_found = 0.4})),
    [](const auto& each) { return each.param.name; });

// Four loads, two seconds apart, of which the last never ends.
class LinesWithoutMarksTest : public testing::Test {
 protected:
  std::vector<std::string> logs_given(const std::vector<LogLine>& lines, int devices = 1) {
    Bundle bundle = Bundle::create_temporary("test");
    bundle.put(Task{.id = 1});
    for (int number = 1; number <= 4; ++number) {
      const double start = kStart + 2 * number;
      bundle.put(Candidate{
          .number = number,
          .task = 1,
          .step = number < 4 ? Step::kRun : Step::kLoad,
          .device = DeviceRecord(Json{{"address", fmt::format("board:{}", number % devices)}}),
          .session = {.loading = start, .loaded = start + 0.5, .ended = start + 1},
          .files = {{"artifact/m.so", bundle.put_file(std::to_string(number))}}});
    }
    std::string stored;
    for (const LogLine& line : lines) {
      Json json = parse_json(stored_form(line));
      json.update({{"mark", line.mark}, {"file", line.file}, {"sha256", line.sha256}});
      stored += dump_json(json) + "\n";
    }
    bundle.put(tvtriage::Run{.files = {{"logs/0.jsonl", bundle.put_file(stored)}}});
    match_logs(bundle);
    std::vector<std::string> logs;
    bundle.for_each_candidate(
        [&](const Candidate& each) { logs.push_back(bundle.read(each.files, "logs/a.txt")); });
    return logs;
  }
};

TEST_F(LinesWithoutMarksTest, ACrashInALoadThatWasNeverLoggedIsNotThePreviousCandidates) {
  const std::string load = "load_module /m.so";
  EXPECT_THAT(logs_given({{"a", kStart + 2.5, load},
                          {"a", kStart + 4.5, load},
                          {"a", kStart + 6.5, load},
                          {"a", kStart + 8.3, "crash"}}),
              ElementsAre(load + "\n", load + "\n", load + "\n", "crash\n"));
}

TEST_F(LinesWithoutMarksTest, ArrivalIsSureOnlyForOneDeviceAndAfterTheBacklog) {
  const std::vector<LogLine> lines = {
      {"a", kStart + 2.5, "old", true}, {"a", kStart + 4.5, "Xid"}, {"a", kStart + 6.5, "ssh: no"}};
  EXPECT_THAT(logs_given(lines),
              ElementsAre("[shared] old\n", "Xid\n", "[other process] ssh: no\n", ""));
  EXPECT_EQ(logs_given(lines, 2).at(1), "[shared] Xid\n");
}

TEST_F(LinesWithoutMarksTest, ALoadThatTheHookStatesIsTakenAsItsStart) {
  std::vector<LogLine> lines;
  for (int number = 1; number <= 3; ++number) {
    const double start = kStart + 2 * number;
    lines.push_back(
        {"a", start, "loading", false, "load", 0, "m.so", sha256(std::to_string(number))});
    lines.push_back({"a", start + 1.9, "words"});
  }
  EXPECT_THAT(logs_given(lines),
              ElementsAre("loading\nwords\n", "loading\nwords\n", "loading\nwords\n", ""));
}

TEST(TimelineTest, SpansThatEachFitTwoDeviceUsesGiveNoFit) {
  std::vector<DeviceUse> uses(2);
  for (int each = 0; each < 2; ++each) {
    const double start = kStart + 0.2 * each;
    uses[each] = {.candidate = each + 1, .device = 1, .load = {start, start + 0.05}};
  }
  std::vector<Span> spans(1);
  spans[0].anchor = Span::Anchor::kLoad;
  spans[0].time = kStart;
  spans[0].resolution = 1;
  const std::vector<std::size_t> block = {0};
  EXPECT_TRUE(Timeline(spans, {uses.data(), &uses[1]}, false).search(block, 0.0).empty());
}

TEST(TimeStampTest, TheTimeOfDayIsReadInEachLogsForm) {
  for (const char* line :
       {"2024-06-02 01:00:02.500 INFO x", "06-02 01:00:02.500  12  12 I a: x", "[ 3602.500000] x",
        "2024-06-02T01:00:02,5+03:00 x", "Jun  2 01:00:02.500000 pi a[1]: x", "1699923602.500 x"})
    EXPECT_DOUBLE_EQ(leading_time_stamp(line).value_or(TimeStamp()).seconds, 3602.5) << line;
  for (const char* line : {"", "12:34", "mac aa:10:20:30:40", "0.500 s", "99:00:00"})
    EXPECT_FALSE(leading_time_stamp(line)) << line;
}

// What is stored of each start's lines, which come a millisecond apart unless one is "wait".
std::string kept_of(std::initializer_list<std::vector<std::string>> starts) {
  BacklogFilter filter;
  std::string kept;
  double now = 0;
  for (const std::vector<std::string>& lines : starts) {
    filter.restart(now += 1);
    for (const std::string& line : lines) {
      now += line == "wait" ? 60 : 0.001;
      if (line != "wait" && filter.is_new(line, now)) kept += line.back();
    }
  }
  return kept;
}

TEST(BacklogFilterTest, AReplayIsStoredOnceAndARealRepeatAgain) {
  EXPECT_EQ(kept_of({{"a", "b", "c", "d"}, {"c", "d", "e", "wait", "e"}}), "abcdee");
  EXPECT_EQ(kept_of({{"a", "b", "a", "b"}, {"a", "b", "a", "b", "a", "b"}}), "ababab");
  EXPECT_EQ(kept_of({{"a"}, {"a", "b", "b"}, {"a", "b", "b", "c"}}), "abbc");
  EXPECT_EQ(kept_of({{"a", "b"}, {"wait", "b"}}), "abb");
  EXPECT_EQ(kept_of({{"-", "10:00:01 a", "x", "10:00:02 b", "!"},
                     {"!", "wait", "10:00:01 a", "x", "10:00:02 b", "10:00:03 c"}}),
            "-axb!c");
}

}  // namespace
}  // namespace tvtriage
