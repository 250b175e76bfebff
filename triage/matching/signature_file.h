#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "triage/matching/signature.h"

namespace tvtriage {

// Whether to validate regexes on loading, which compiles them. The tests validate the built-in
// ones.
enum class Regexes { kChecked, kTrusted };

// One TOML file of a signatures folder. Everything here throws Error, starting with the file's name
// and the line.
class SignatureFile {
 public:
  SignatureFile(std::string_view toml, std::string name, const Tuner* owner = nullptr,
                Regexes regexes = Regexes::kChecked);

  // The id of the cause that it adds to; empty if it defines one.
  std::string extends() const;
  Signature define() const;
  // Adds this file's contents to `cause`. Pass null if `extends()` names no cause, to report that.
  void extend(Signature* cause) const;
  // Of general/advice.toml, whose keys are situations.
  std::vector<AdviceCase> general_advice() const;
  // Of general/terms.toml and general/clues.toml.
  std::vector<AdviceCase> terms() const;
  std::vector<ContextClue> clues() const;

 private:
  class Parser;

  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace tvtriage
