#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/process.h"
#include "bundle/details.h"
#include "bundle/stall.h"

// What a bundle holds. docs/formats.md describes each field.
namespace tvtriage {

// Raise only for a change that an older reader would misread. New keys and files do not count.
constexpr int kFormatVersion = 2;

struct FileRef {
  std::string sha256;  // in hexadecimal
  std::uint64_t size = 0;

  bool operator==(const FileRef&) const = default;
};
using Files = std::map<std::string, FileRef, std::less<>>;

namespace file_name {
constexpr std::string_view kError = "error.txt";
constexpr std::string_view kEarlierError = "earlier-error.txt";
constexpr std::string_view kBuildOutput = "build-output.txt";
constexpr std::string_view kRunOutput = "run-output.txt";
constexpr std::string_view kStack = "stack.txt";  // where a worker was when its time ran out
constexpr std::string_view kFailedPass = "failed-pass.txt";
constexpr std::string_view kLogFolder = "logs/";
constexpr std::string_view kAttemptFolder = "attempts/";
constexpr std::string_view kArtifactFolder = "artifact/";
constexpr std::string_view kInputFolder = "input/";  // the logs, in an export made from logs alone
constexpr std::string_view kErrorFolder = "errors/";
constexpr std::string_view kStallFolder = "stalls/";
}  // namespace file_name

// True for a relative path that stays inside its folder on every system.
bool is_safe_file_name(std::string_view name);
std::vector<std::string> names_under(const Files& files, std::string_view folder);

// In the order in which a candidate goes through them.
enum class Step : std::uint8_t {
  kBuild,
  kConnect,
  kUpload,
  kLoad,
  kAllocate,
  kRun,
  kCheck,
  kTime,
  kCostModel
};
enum class Outcome : std::uint8_t { kUnfinished, kPassed, kFailed };

std::string_view name_of(Step step);
std::string_view name_of(Outcome outcome);
// These throw Error on any other name.
Step step_named(std::string_view name);
Outcome outcome_named(std::string_view name);

// How a process ended. All fields are empty if it has not ended, or its end was not observed.
struct ProcessEnd {
  std::optional<int> exit_code;
  std::string signal;
  std::optional<double> timeout_seconds;  // it was killed after this long
  bool stuck = false;                     // it should have been, but went on
  bool ended_run = false;  // the step ran in the tuner's own process, and its failure ended that

  bool known() const { return exit_code || !signal.empty() || timeout_seconds; }
};

ProcessEnd process_end_of(ExitStatus status);
// "was killed by SIGSEGV", "exited with status 127", "ran past its limit of 3 s".
std::string describe(const ProcessEnd& ending);
// Reads an exit status of 128 + N as a shell means it: its child died of signal N.
ProcessEnd seen_through_shell(const ProcessEnd& ending);
// Whether it died of a fault of its own. Any other signal was sent by someone.
bool is_crash(const ProcessEnd& ending);

// How a gap starts that stands for events which were thrown away.
constexpr std::string_view kLostEvents = "some events, ";
// It also knows the gap that earlier releases wrote.
bool is_loss_of_events(std::string_view gap);

// Where the events of an unfinished capture are, and how many bytes of each journal are stored.
struct SpoolProgress {
  std::string path;
  std::uint64_t events = 0;
  std::uint64_t logs = 0;
};

// How much was dropped to stay under --max-size.
struct Trimming {
  std::uint64_t max_size = 0;
  std::int64_t passes = 0;  // candidates that lost files
  std::int64_t failures = 0;
  std::int64_t log_pieces = 0;

  bool any() const { return passes + failures + log_pieces > 0; }
};

// The few candidates that establish the devices' limits, saved so that `show` need not read all of
// a large run.
struct Witnesses {
  std::string key;  // a hash of the other inputs that chose them; a mismatch makes them stale
  std::vector<std::int64_t> numbers;
};

struct Run {
  std::int64_t id = 1;
  std::string uid;  // the same in every bundle that holds this run
  std::string tvtriage_version;
  std::vector<std::string> command;
  std::string directory;
  double started = 0;  // seconds since 1970
  std::optional<double> ended;
  ProcessEnd ending;
  bool ending_explained = false;  // a failed candidate accounts for it
  bool stopped_early = false;     // by --fail-fast
  bool interrupted = false;       // by Ctrl-C
  bool incomplete = false;        // the command or its capture was cut short
  SpoolProgress spool;
  Trimming trimming;
  Witnesses witnesses;
  Json environment = Json::object();
  std::vector<std::string> gaps;  // what could not be recorded, and why
  std::vector<Stall> stalls;
  Files files;

  // Whether the command ended badly, other than by being asked to stop.
  bool failed() const;
};

struct Task {
  std::int64_t id = 0;
  std::int64_t run = 1;
  std::string key;  // its name in events
  std::string name;
  std::string tuner;
  Target target;
  int device_type = 1;  // DLPack's number
  Settings settings;
  double announced = 0;  // 0 if unknown
  std::string seal;      // for a replay that needs none of its candidates
  Files files;
};

// The timing of a candidate's session on its device, by the tuner's clock. 0 means unknown.
struct Session {
  double built = 0;  // the end of the build that came before it
  double dialled = 0;
  double connected = 0;
  double loading = 0;
  double loaded = 0;
  double ended = 0;
  int client_port = 0;
  std::string file;  // the uploaded file's name, if it differs from the artifact's
};

// How much an export has left out of the record of a candidate, so that a large run fits.
enum class Thinning : std::uint8_t { kWhole, kWithoutMoments, kOutcomeOnly };

// Where `merge` found a candidate.
struct Origin {
  std::string bundle;
  std::int64_t number = 0;
};

struct Candidate {
  std::int64_t number = 0;
  std::string key;  // its name in events
  std::int64_t task = 0;
  std::optional<std::int64_t> trial;  // the tuner's own number, within the task
  std::int64_t batch = 0;  // shared by the candidates that were measured together; 0 if unknown
  Outcome outcome = Outcome::kUnfinished;
  std::optional<Step> step;  // the last one begun: where it failed, if it did
  double proposed = 0;
  Decisions decisions;
  std::vector<Argument> arguments;
  std::string entry;
  Launches launches;
  DeviceRecord device;
  std::vector<double> run_seconds;
  std::map<std::string, double> step_seconds;
  Session session;
  ProcessEnd worker;
  Json kernel_resources;  // figures read from its files, so that triage need not read them all
  std::optional<Origin> origin;
  // If an export dropped its files: a candidate that failed the same way.
  std::optional<std::int64_t> like;
  Thinning thinning = Thinning::kWhole;
  std::string seal;
  Files files;
};

// The time by which tuners rank a candidate: the mean of those measured. 0 if there are none.
double mean(const std::vector<double>& run_seconds);

// The names of its errors, and of the stacks taken when it stalled.
std::vector<std::string> run_error_files(const Run& run);
std::optional<std::string> artifact_of(const Candidate& candidate);
// Whether the file is an error, output, device log or replay, rather than code.
bool is_message_file(std::string_view name);
// Whether the file is a device log or replay. These are added after capture, and never executed.
bool is_later_file(std::string_view name);

// These leave out `files`, which each form of the bundle keeps in its own way.
void to_json(Json& json, const ProcessEnd& ending);
void to_json(Json& json, const Argument& argument);
void to_json(Json& json, const Session& session);
void to_json(Json& json, const Run& run);
void to_json(Json& json, const Task& task);
void to_json(Json& json, const Candidate& candidate);
void to_json(Json& json, const FileRef& file);
void from_json(const Json& json, ProcessEnd& ending);
void from_json(const Json& json, Argument& argument);
// Updates only the fields that `json` has.
void from_json(const Json& json, Session& session);
void from_json(const Json& json, Run& run);
void from_json(const Json& json, Task& task);
void from_json(const Json& json, Candidate& candidate);
void from_json(const Json& json, FileRef& file);

template <typename Record>
Json json_with_files(const Record& record) {
  Json json = record;
  json["files"] = record.files;
  return json;
}

}  // namespace tvtriage
