#pragma once

#include <vector>

#include "triage/logs/line_keywords.h"
#include "triage/logs/line_reader.h"
#include "triage/logs/unattributed_errors.h"

namespace tvtriage {

// Finds where errors begin and end in text that belongs to no candidate.
class TracebackSplitter {
 public:
  TracebackSplitter(const Catalogue& catalogue, const KeywordFinder& finder,
                    UnattributedErrors& errors)
      : catalogue_(catalogue), finder_(finder), errors_(errors) {}

  void read(const Line& line, const FoundKeywords& keywords);
  void close();
  bool is_idle() const { return state_ == State::kOutside; }

 private:
  enum class State {
    kOutside,
    kMessages,   // lines that look like errors, with no traceback
    kTraceback,  // and the message after it
    kHarmless,   // a warning that quotes an error
  };

  void read_part(const Line& line, const FoundKeywords& keywords);
  bool continues_harmless(const Line& line, const FoundKeywords& keywords);
  bool continues_traceback(const Line& line, const FoundKeywords& keywords);
  void read_other(const Line& line, const FoundKeywords& keywords);
  bool resolve_header(const Line& line);
  bool follows_the_error(const Line& line, const FoundKeywords& keywords) const;
  void start_traceback(const Line& line, const FoundKeywords& keywords);
  void open(State state, const Line& line);
  void add(const Line& line);

  const Catalogue& catalogue_;
  const KeywordFinder& finder_;
  UnattributedErrors& errors_;
  State state_ = State::kOutside;
  ErrorBlock block_;
  std::vector<Hit> hits_;
  int stamps_ = 0;       // time stamps per line of the current error
  int quiet_lines_ = 0;  // since the last line that looked like an error
  bool has_python_frames_ = false;
  bool has_exception_ = false;
  bool is_whole_ = false;      // the last exception's message is complete
  bool is_skip_ = false;       // the message is only of a config that was left out on purpose
  bool expects_more_ = false;  // the last line announced more, as in "...RPC call:"
  std::string last_logged_;    // the last line of a C++ logger, which a native stack may follow
  std::int64_t last_logged_line_ = 0;
  // A "Traceback" line that may continue the current error or start a new one.
  std::int64_t header_line_ = 0;
};

}  // namespace tvtriage
