#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/embedded.h"
#include "triage/matching/signature_file.h"

namespace tvtriage {

std::span<const EmbeddedFile> builtin_signatures();

// What all the signature files say together.
struct SignatureSet {
  std::vector<Signature> causes;  // the user's, then the others by id
  std::vector<AdviceCase> general_advice;
  std::shared_ptr<AdviceVocabulary> vocabulary = std::make_shared<AdviceVocabulary>();
  std::uint64_t hash = 0;
};

// How to read the built-in files. Skipping their examples saves a third of a command's start-up
// time.
enum class Builtin { kWithoutExamples, kWhole, kChecked };

// Reads signatures/, each tuner's signatures, and the *.toml files of the user's `folders`. Throws
// Error, with the file and line of any mistake.
SignatureSet read_signatures(const std::vector<std::string>& folders, Builtin builtin);

}  // namespace tvtriage
