#pragma once

#include <string>
#include <vector>

#include "triage/matching/catalogue.h"

namespace tvtriage::cli {

struct OptionHelp {
  std::vector<std::string> names;  // "-o" and "--output", or a positional's "BUNDLE"
  std::string type;                // CLI11's: "SIZE", "TEXT:{a,b}"; empty for a flag
  std::string text;
};

struct CommandHelp {
  std::string name;
  std::string text;
  std::string example;
  std::vector<OptionHelp> options;
};

// `what` is "man", "bash" or "zsh".
std::string generate(std::string_view what, std::string_view summary,
                     const std::vector<CommandHelp>& commands, const Catalogue& catalogue);

}  // namespace tvtriage::cli
