#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "triage/matching/signature.h"

namespace tvtriage {

// Checking an expression compiles it. The tests do that for the built-in ones.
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
  // `cause` is null if there is none of that id.
  void extend(Signature* cause) const;
  // Of general/advice.toml, whose keys are situations.
  std::vector<AdviceCase> general_advice() const;

 private:
  class Parser;

  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace tvtriage
