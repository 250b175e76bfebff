#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "bundle/records.h"

// One line of the journal. docs/formats.md describes the format.
namespace tvtriage {

// A fault in one event, as against one in writing the bundle.
class BadEvent : public Error {
 public:
  using Error::Error;
};

struct EventFile {
  std::string name;
  std::string content;  // its text, or its name in the spool's files/
  bool is_in_spool = false;
};

// What an event may say of its candidate. Each part that is there replaces or adds to the record's.
struct CandidateDetails {
  std::optional<std::int64_t> trial;
  std::optional<Step> step;
  std::optional<Decisions> decisions;
  std::optional<std::vector<Argument>> arguments;
  std::optional<std::string> entry;
  std::optional<Launches> launches;
  std::optional<std::vector<double>> run_seconds;
  DeviceRecord device;
  Json session;  // a valid part of a Session
};

struct WaitDetails {
  std::string id;
  std::string tracker;  // HOST:PORT; empty for a call of the tuner
  std::string device_key;
  bool is_over = false;
  bool is_granted = false;
};

// Only the members that its kind has are set.
struct Event {
  enum class Kind {
    kEnvironment,
    kError,
    kGap,
    kTask,
    kSettings,
    kCandidate,
    kStep,
    kDetail,
    kResult,
    kBatch,
    // These pass only between our own hooks and capture.
    kUpload,     // a module goes to a server: a new candidate, or one that is known by its artifact
    kJob,        // a worker pool has finished a step, before the tuner gives its result
    kLoadError,  // a server could not load a module
    kUncaught,   // a Python died of this error, which counts only if the command fails
    kBlame,      // the error of this candidate has ended the script
    kWait,       // a process begins or ends a wait for a tracker, or a call of the tuner
  };

  Kind kind = Kind::kGap;
  double time = 0;
  std::string task_key;
  std::string candidate;
  std::vector<EventFile> files;
  Task task;  // of `task`; of `settings`, only those
  CandidateDetails details;
  ProcessEnd worker;
  int process = 0;           // the id of the one that takes a step, or waits; 0 if not given
  bool in_worker = false;    // that is not the tuner's own
  double limit_seconds = 0;  // from now, after which the tuner should end the step
  WaitDetails wait;
  std::vector<std::string> batch;
  std::string text;  // a gap's, or the SHA-256 of the module that did not load
  Json environment;
  Json compilers;
  bool is_tuning = false;  // the process that reports this environment
  // The optional keys whose values could not be used. The rest of the event stands.
  std::vector<std::string> unusable_keys;

  // Null if it reports no failure.
  const EventFile* error() const;
};

// Reads only the keys that the event's kind has. Throws BadEvent if one that it needs is unusable.
Event parse_event(std::string_view line);

}  // namespace tvtriage
