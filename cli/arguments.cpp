// The command line. Only this file includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>

#include <functional>
#include <memory>

#include "base/error.h"
#include "cli/commands.h"

namespace tvtriage::cli {
namespace {

constexpr const char* kBundleHelp = "A .tvt from capture or a .zip from export";

// CLI11 alone would read 010 as octal, and name no reason for a word.
CLI::Validator candidate_number() {
  return {[](std::string& text) -> std::string {
            if (text.empty() || text.size() > 18 ||
                text.find_first_not_of("0123456789") != std::string::npos) {
              return "'" + text + "' is not a candidate number";
            }
            text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
            return "";
          },
          ""};
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "tvtriage " TVTRIAGE_VERSION);
    app_.require_subcommand(0, 1);
    add_capture();
    add_triage();
    add_list();
    add_show();
    add_diff();
    add_inspect();
    add_replay();
    add_export();
    add_attach();
    add_merge();
    add_explain();
  }

  int dispatch(int argc, char** argv) {
    // What follows "capture ... --" is the user's: CLI11 would split "[a,b]" and drop "".
    std::vector<std::string> words(argv + 1, argv + argc);
    const auto dashes = std::find(words.begin(), words.end(), "--");
    if (dashes != words.end() && words.front() == "capture") {
      captured_command_.assign(dashes + 1, words.end());
      words.erase(dashes, words.end());
    }
    try {
      std::reverse(words.begin(), words.end());
      app_.parse(words);
    } catch (const CLI::Success& help_or_version) {
      return app_.exit(help_or_version);
    } catch (const CLI::ParseError& error) {
      const std::vector<CLI::App*> chosen = app_.get_subcommands();
      const std::string name = chosen.empty() ? "" : chosen.front()->get_name() + " ";
      throw Error("{}; {}see `tvtriage {}--help`", error.what(),
                  name == "capture " ? "put -- before the command; " : "", name);
    }
    if (!action_) throw Error("no command given; see `tvtriage --help`");
    return action_(Catalogue::with_folders(signature_folders_));
  }

 private:
  template <typename Type>
  std::pair<CLI::App*, std::shared_ptr<Type>> add(const std::string& name, const std::string& help,
                                                  const std::string& example) {
    auto request = std::make_shared<Type>();
    CLI::App* command = app_.add_subcommand(name, help);
    command->footer("Example: tvtriage " + name + " " + example);
    command->add_option("--format", request->format, "The report's form")
        ->check(CLI::IsMember({"text", "json"}));
    command->add_option("--signatures", signature_folders_, "A folder of your own signatures")
        ->type_name("DIR")
        ->allow_extra_args(false);
    if constexpr (!std::is_same_v<Type, ExplainRequest>) {
      command
          ->add_option("--device", device_,
                       "The GPU whose limits apply, such as apple-a14, or a TOML file of them")
          ->type_name("NAME");
    }
    command->callback([this, request] {
      if (device_) request->device = device_named(*device_);
      action_ = [request](const Catalogue& catalogue) { return run(*request, catalogue); };
    });
    return {command, request};
  }

  void add_capture() {
    auto [command, request] = add<CaptureRequest>(
        "capture", "Run the command after --, and record each candidate that it tunes",
        "-- python tune.py");
    command->add_option("-o,--output", request->output,
                        "The bundle to write (run.tvt), or the next free name");
    command->add_flag("--fail-fast", request->fail_fast,
                      "Stop the command once a whole batch fails for one set-up cause");
    command
        ->add_option("--remote-log", request->remote_logs,
                     "Follow a device's log, as in phone='adb logcat'; may be repeated")
        ->type_name("NAME=COMMAND")
        ->allow_extra_args(false);
    command->add_flag("--log-output", request->log_output,
                      "Keep the command's own output as a device log (on for tvm_rpc)");
    command
        ->add_option("--max-size", request->max_size,
                     "Drop files to stay under it, those of passing candidates first")
        ->type_name("SIZE");
    command->parse_complete_callback(
        [this, request = request] { request->command = captured_command_; });
  }

  void add_triage() {
    auto [command, request] =
        add<TriageRequest>("triage", "Name the cause of each failure", "tune.log");
    command
        ->add_option("INPUT", request->inputs,
                     "Bundles, logs, record files or folders; - for standard input")
        ->required();
    command->add_flag("--all", request->all, "Show every finding in full, not one screen");
    command
        ->add_option("--fail-on", request->fail_on,
                     "Exit with 1 on a set-up fault, or on any unexpected failure")
        ->check(CLI::IsMember({"setup", "any"}));
  }

  void add_list() {
    auto [command, request] =
        add<ListRequest>("list", "List a bundle's candidates", "run.tvt --failed");
    command->add_option("BUNDLE", request->bundle, kBundleHelp)->required();
    command->add_flag("--failed", request->failed, "Only those that failed");
    command->add_option("--cause", request->cause, "Only those with this cause")->type_name("ID");
  }

  void add_show() {
    auto [command, request] =
        add<ShowRequest>("show", "Show one candidate, or a part of it", "run.tvt 3 --error");
    command->add_option("BUNDLE", request->bundle, kBundleHelp)->required();
    command
        ->add_option("N", request->number,
                     "The candidate's number; with none, --logs prints all logs")
        ->transform(candidate_number());
    CLI::Option_group* parts = command->add_option_group("part");
    parts->require_option(0, 1);
    const auto add_part = [&, request = request](const std::string& part, const std::string& help) {
      parts->add_flag_callback(
          "--" + part, [request, part] { request->part = part; }, help);
    };
    add_part("config", "Its trace or config, with the tuner's decisions");
    add_part("ir", "Its scheduled IR, as TVMScript");
    add_part("source", "Its generated source: the device's, then the host's");
    add_part("error", "Its whole error");
    add_part("logs", "What its workers and its device printed");
    parts->add_option("--file", request->file, "Any of its files or its task's, byte for byte")
        ->type_name("NAME");
  }

  void add_diff() {
    auto [command, request] = add<DiffRequest>(
        "diff", "Compare a candidate with the nearest one that passed", "run.tvt 3");
    command->add_option("BUNDLE", request->bundle, kBundleHelp)->required();
    command->add_option("N", request->number, "The candidate's number")
        ->required()
        ->transform(candidate_number());
    command->add_option("M", request->other, "The one to compare it with instead")
        ->transform(candidate_number());
  }

  void add_inspect() {
    auto [command, request] =
        add<InspectRequest>("inspect", "Show the machine, symbols and kernels of a built file",
                            "kernel.metal --device apple-a14");
    command
        ->add_option("FILE", request->file,
                     "ELF, Mach-O, a .tar of them, or CUDA, OpenCL, Metal or WGSL source; - for "
                     "standard input")
        ->required();
  }

  void add_replay() {
    auto [command, request] = add<ReplayRequest>(
        "replay", "Run a candidate again, here or on a device", "run.tvt 3 --rpc 127.0.0.1:9090");
    command->add_option("BUNDLE", request->bundle, kBundleHelp)->required();
    command->add_option("N", request->numbers, "Candidates' numbers")
        ->required()
        ->transform(candidate_number());
    CLI::Option* server =
        command->add_option("--rpc", request->server, "A TVM RPC server")->type_name("HOST:PORT");
    command->add_option("--key", request->key, "The key that the server was started with")
        ->needs(server);
    command->add_option("--python", request->python, "The Python whose TVM to use")
        ->type_name("PATH");
    command
        ->add_option("--timeout", request->timeout,
                     "The limit for each step (default: the run's own)")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.001, 86400.0).description(""));
    command->add_flag("--trust", request->trust,
                      "Run the code of a bundle that someone else captured");
  }

  void add_export() {
    auto [command, request] = add<ExportRequest>(
        "export", "Write a zip of plain files for a bug report", "run.tvt -o bug.zip");
    command->add_option("INPUT", request->input, kBundleHelp)->required();
    command->add_option("N", request->numbers, "Keep the files of only these candidates")
        ->transform(candidate_number());
    command->add_option("-o,--output", request->output,
                        "The zip to write (bug.zip), or the next free name");
  }

  void add_attach() {
    auto [command, request] =
        add<AttachRequest>("attach", "Add a device's saved log, and match its lines to candidates",
                           "run.tvt logcat.txt");
    command->add_option("BUNDLE", request->bundle, "A .tvt from capture or merge")->required();
    command->add_option("LOG", request->logs, "Text, plain or compressed; - for standard input")
        ->required();
  }

  void add_merge() {
    auto [command, request] = add<MergeRequest>(
        "merge", "Join the bundles of several hosts and devices", "host.tvt board.tvt -o all.tvt");
    command->add_option("BUNDLE", request->bundles, kBundleHelp)->required();
    command->add_option("-o,--output", request->output,
                        "The bundle to write (all.tvt), or to add to");
  }

  void add_explain() {
    auto [command, request] =
        add<ExplainRequest>("explain", "Describe a cause, or list them all", "missing-symbol");
    command->add_option("CAUSE", request->cause, "A cause's id");
  }

  CLI::App app_{"Finds out why the candidates of an Apache TVM tuning run fail.", "tvtriage"};
  std::vector<std::string> captured_command_;
  std::vector<std::string> signature_folders_;
  std::optional<std::string> device_;
  std::function<int(const Catalogue&)> action_;
};

}  // namespace

int dispatch(int argc, char** argv) { return CommandLine().dispatch(argc, argv); }

}  // namespace tvtriage::cli
