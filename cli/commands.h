#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <span>
#include "triage/inspection/device.h"
#include "triage/matching/catalogue.h"

// One request type and one `run` for each subcommand. `run` returns the exit status, and throws
// Error for bad usage or unreadable input.
namespace tvtriage::cli {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;
constexpr int kNotTried = 125;

struct Request {
  std::string format = "text";
  std::optional<Device> device;

  bool wants_json() const { return format == "json"; }
};

struct Privacy {
  std::vector<std::string> patterns;
  bool no_redact = false;
};

struct CaptureRequest : Request {
  std::string invoked_as;
  std::string output = "run.tvt";
  std::vector<std::string> command;
  bool fail_fast = false;
  bool guard = false;
  bool check = false;
  int process = 0;
  std::vector<std::string> skip;  // bundles
  std::optional<double> stall;
  std::vector<std::string> remote_logs;
  bool log_output = false;
  std::optional<std::string> max_size;
};

struct AttachRequest : Request {
  std::string bundle;
  std::vector<std::string> logs;
};

struct MergeRequest : Request {
  std::vector<std::string> bundles;
  std::string output = "all.tvt";
};

struct TriageRequest : Request, Privacy {
  std::vector<std::string> inputs;
  bool all = false;
  std::vector<std::string> fail_on;
  std::string cause;  // these two narrow the Markdown report
  std::optional<std::int64_t> candidate;
};

struct ListRequest : Request {
  std::string bundle;
  bool failed = false;
  std::string cause;
  std::optional<std::string> task;
  bool best = false;
  bool decisions = false;
  std::string sort;
};

struct ShowRequest : Request {
  std::string bundle;
  std::optional<std::int64_t> number;  // only --logs and --error do without
  std::string part;                    // config, ir, source, error, logs or reduced
  std::string file;
};

struct DiffRequest : Request {
  std::string bundle;
  std::int64_t number = 0;
  std::optional<std::int64_t> other;
};

struct InspectRequest : Request {
  std::string file;
};

// Where a kernel is to run, and with which TVM.
struct DeviceRequest : Request {
  std::optional<std::string> server;
  std::optional<std::string> tracker;  // empty: from the environment
  std::optional<std::string> key;
  std::optional<double> wait;
  std::string python;
  std::string target;
  std::optional<double> timeout;
};

// For a command that runs a bundle's code.
struct RunningRequest : DeviceRequest {
  std::string invoked_as;
  std::string bundle;
  bool opencl = false;
  bool cuda = false;
  int device_index = 0;
  int jobs = 0;  // 0: the command's own choice
  bool no_save = false;
  bool trust = false;
};

struct ReplayRequest : RunningRequest {
  std::vector<std::int64_t> numbers;
  bool failed = false;
  std::string cause;
  bool rebuild = false;
  bool fix = false;
  bool locate = false;
  bool check = false;
  std::uint64_t seed = 0;
  std::optional<double> tolerance;
  std::string dump;
  int repeat = 1;
};

struct ReduceRequest : RunningRequest {
  std::int64_t number = 0;
  std::string output = "test_bug.py";
  double budget = 600;
};

struct VerifyRequest : RunningRequest {
  std::int64_t top = 1;
  std::string output;
  std::uint64_t seed = 0;
  std::optional<double> tolerance;
  std::string dump;
};

struct DoctorRequest : DeviceRequest {
  bool has_target = false;
  std::string tuner;
};

struct ExportRequest : Request, Privacy {
  std::string input;
  std::vector<std::int64_t> numbers;
  std::string output = "bug.zip";
  std::string max_size = "25MB";
  bool all = false;
  bool no_artifacts = false;
  bool weights = false;
  bool dry_run = false;
};

struct ExplainRequest : Request {
  std::string cause;
};

int run(const CaptureRequest& request, const Catalogue& catalogue);
int run(const AttachRequest& request, const Catalogue& catalogue);
int run(const MergeRequest& request, const Catalogue& catalogue);
int run(const TriageRequest& request, const Catalogue& catalogue);
int run(const ListRequest& request, const Catalogue& catalogue);
int run(const ShowRequest& request, const Catalogue& catalogue);
int run(const DiffRequest& request, const Catalogue& catalogue);
int run(const InspectRequest& request, const Catalogue& catalogue);
int run(const ReplayRequest& request, const Catalogue& catalogue);
int run(const ReduceRequest& request, const Catalogue& catalogue);
int run(const VerifyRequest& request, const Catalogue& catalogue);
int run(const DoctorRequest& request, const Catalogue& catalogue);
int run(const ExportRequest& request, const Catalogue& catalogue);
int run(const ExplainRequest& request, const Catalogue& catalogue);

// What capture leaves running in the background. `words` are any tuners' folders, then the spool.
constexpr std::string_view kKeeperCommand = "--keep-recording";
int run_keeper(std::span<char*> words);

// Parses the command line and runs what it asks for.
int dispatch(int argc, char** argv);

}  // namespace tvtriage::cli
