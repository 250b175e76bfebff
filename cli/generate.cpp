#include "cli/generate.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace tvtriage::cli {
namespace {

std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string result;
  for (const char byte : text)
    result += contains(special, {&byte, 1}) ? std::string{'\\', byte} : std::string{byte};
  return result;
}

bool is_positional(const OptionHelp& option) { return !option.names.front().starts_with('-'); }

// Separated by spaces; empty if it takes anything.
std::string choices_of(const OptionHelp& option, const Catalogue& catalogue) {
  std::string choices;
  if (option.names.back() == "--cause" || option.names.back() == "CAUSE") {
    for (const Signature& cause : catalogue.signatures())
      choices += (choices.empty() ? "" : " ") + cause.id;
  } else if (const std::size_t start = option.type.find('{'); start != std::string::npos) {
    choices = option.type.substr(start + 1, option.type.find('}') - start - 1);
    std::replace(choices.begin(), choices.end(), ',', ' ');
  }
  return choices;
}

std::string man_page(std::string_view summary, const std::vector<CommandHelp>& commands) {
  const auto roff = [](std::string_view text) { return "\\&" + with_backslashes(text, "-\\"); };
  std::string page = fmt::format(
      ".TH TVTRIAGE 1 \"\" \"tvtriage {}\"\n.SH NAME\ntvtriage \\- {}\n.SH SYNOPSIS\n"
      ".B tvtriage\n.I COMMAND\n.RI [ OPTIONS ]\n.SH COMMANDS\n",
      TVTRIAGE_VERSION, summary);
  for (const CommandHelp& command : commands) {
    page += fmt::format(".SS {}\n{}.\n", command.name, roff(command.text));
    for (const OptionHelp& option : command.options) {
      if (option.names.back() == "--help") continue;
      const std::string type =
          is_positional(option)
              ? ""
              : option.type.substr(contains(option.type, ":{") ? option.type.find('{') : 0);
      page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
                          roff(fmt::format("{}", fmt::join(option.names, ", "))), roff(type),
                          roff(option.text));
    }
    page += fmt::format(".PP\n{}\n", roff(command.example));
  }
  return page +
         ".SH EXIT STATUS\n.TP\n0\nSuccess.\n.TP\n1\nA replay or a step of doctor failed, or "
         "\\-\\-fail\\-on was met.\n"
         ".TP\n2\nBad usage, or input that cannot be read.\n.TP\n125\nA replay could not be tried, "
         "or a rebuild failed in another way.\n"
         ".PP\nCapture exits as its command does.\n"
         ".SH ENVIRONMENT\n.TP\nTVM_TRACKER_HOST, TVM_TRACKER_PORT, TVM_TRACKER_KEY\nThe defaults "
         "of \\-\\-tracker and \\-\\-key.\n"
         ".TP\nNO_COLOR\nTurns colour off.\n"
         ".SH FILES\n.TP\n~/.local/state/tvtriage/key\nMarks your own bundles, which replay runs "
         "without asking.\n"
         ".TP\nshare/doc/tvtriage/docs\nThe manual, under the prefix of the installation.\n";
}

std::string bash_completion(const std::vector<CommandHelp>& commands, const Catalogue& catalogue) {
  std::string names;
  std::string values;
  std::string options;
  for (const CommandHelp& command : commands) {
    names += command.name + " ";
    std::string flags;
    std::string positionals;
    for (const OptionHelp& option : command.options) {
      const std::string choices = choices_of(option, catalogue);
      if (is_positional(option)) {
        if (!choices.empty())
          positionals = fmt::format("    {}:*) words='{}' ;;\n", command.name, choices);
        continue;
      }
      flags += fmt::format("{} ", fmt::join(option.names, " "));
      if (!choices.empty())
        values +=
            fmt::format("    {}:{}:*) words='{}' ;;\n", command.name, option.names.back(), choices);
    }
    options += fmt::format("    {}:*:-*) words='{}' ;;\n{}", command.name, flags, positionals);
  }
  return fmt::format(R"(_tvtriage() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words=
  case ${{COMP_WORDS[1]}}:${{COMP_WORDS[COMP_CWORD - 1]}}:$current in
{}{}  esac
  ((COMP_CWORD > 1)) || words='{}--help --version'
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _tvtriage tvtriage
)",
                     values, options, names);
}

std::string zsh_completion(const std::vector<CommandHelp>& commands, const Catalogue& catalogue) {
  std::string names;
  std::string cases;
  for (const CommandHelp& command : commands) {
    names += " " + shell_quote(command.name + ":" + command.text);
    std::string rest = command.name == "capture" ? "*::command:_normal" : "*:file:_files";
    cases += fmt::format("    {}) _arguments -S", command.name);
    for (const OptionHelp& option : command.options) {
      const std::string choices = choices_of(option, catalogue);
      const std::string value =
          choices.empty() ? ":value:_files" : fmt::format(":value:({})", choices);
      if (is_positional(option)) {
        if (!choices.empty()) rest = "*" + value;
        continue;
      }
      for (const std::string& name : option.names) {
        cases += " \\\n      " +
                 shell_quote(fmt::format("*{}[{}]{}", name, with_backslashes(option.text, "[]:"),
                                         option.type.empty() ? "" : value));
      }
    }
    cases += fmt::format(" \\\n      {} ;;\n", shell_quote(rest));
  }
  return fmt::format(R"(#compdef tvtriage
_tvtriage() {{
  if ((CURRENT == 2)); then
    local -a names=({})
    _describe command names
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _tvtriage ]]; then _tvtriage "$@"; else compdef _tvtriage tvtriage; fi
)",
                     names, cases);
}

}  // namespace

std::string generate(std::string_view what, std::string_view summary,
                     const std::vector<CommandHelp>& commands, const Catalogue& catalogue) {
  if (what == "man") return man_page(summary, commands);
  return what == "bash" ? bash_completion(commands, catalogue)
                        : zsh_completion(commands, catalogue);
}

}  // namespace tvtriage::cli
