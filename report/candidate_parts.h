#pragma once

#include "bundle/bundle.h"

namespace tvtriage {

// The texts of a candidate that reports show. Any may be empty.
struct CandidateParts {
  std::string config;
  std::string source;  // device source, or else the scheduled IR
  std::string source_language;
  std::string error;  // with what its worker printed
  std::string log;    // without other processes' lines
};

CandidateParts parts_of(const Bundle& bundle, const Candidate& candidate);

// At most `limit` bytes: whole lines from both ends, and the first line that holds `wanted`.
std::string excerpt(std::string_view text, std::size_t limit, std::string_view wanted = "");

}  // namespace tvtriage
