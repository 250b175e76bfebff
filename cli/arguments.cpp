// The command line. Only this file includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>

#include <functional>
#include <memory>

#include "base/error.h"
#include "cli/bundles.h"
#include "cli/commands.h"
#include "cli/generate.h"
#include "cli/terminal.h"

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
  explicit CommandLine(std::string invoked_as) : invoked_as_(std::move(invoked_as)) {
    app_.set_version_flag("--version", "tvtriage " TVTRIAGE_VERSION);
    app_.require_subcommand(0, 1);
    group_ = "Record a run";
    add_doctor();
    add_capture();
    add_attach();
    add_merge();
    group_ = "Find out what went wrong";
    add_triage();
    add_list();
    add_show();
    add_diff();
    add_inspect();
    add_explain();
    group_ = "Try a fix, or check the results";
    add_replay();
    add_verify();
    group_ = "Report a bug";
    add_reduce();
    add_export();
    group_ = "Set up the shell";
    add_generate();
    app_.footer(
        "Start with:  tvtriage capture -- python tune.py\nFor a run that is over:  tvtriage triage "
        "tune.log");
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
      const bool lacks_dashes = name == "capture " && captured_command_.empty();
      throw Error("{}; {}see `tvtriage {}--help`", error.what(),
                  lacks_dashes ? "put -- before the command; " : "", name);
    }
    if (!action_) throw Error("no command given; see `tvtriage --help`");
    for (const std::string& folder : tuner_folders_) add_tuners(folder);
    const Catalogue catalogue(read_signatures(signature_folders_, app_.got_subcommand("explain")
                                                                      ? Builtin::kWhole
                                                                      : Builtin::kWithoutExamples));
    for (;;) {
      try {
        return action_(catalogue);
      } catch (const Damaged& damage) {
        const bool writes_it = app_.got_subcommand("attach") || app_.got_subcommand("capture");
        if (writes_it) throw;
        go_on_after(damage);
      }
    }
  }

 private:
  template <typename Type>
  std::pair<CLI::App*, std::shared_ptr<Type>> add(const std::string& name, const std::string& help,
                                                  const std::string& example) {
    auto request = std::make_shared<Type>();
    CLI::App* command = app_.add_subcommand(name, help)->group(group_);
    command->footer("Example: tvtriage " + name + " " + example);
    std::vector<std::string> formats = {"text", "json"};
    if (name == "triage" || name == "explain") formats.emplace_back("markdown");
    if (name == "triage") formats.emplace_back("html");
    command->add_option("--format", request->format, "The report's form")
        ->check(CLI::IsMember(formats));
    command->add_option("--signatures", signature_folders_, "A folder of your own signatures")
        ->type_name("DIR")
        ->allow_extra_args(false);
    command->add_option("--tuners", tuner_folders_, "A tuner's folder, or a folder of them")
        ->type_name("DIR")
        ->envname("TVTRIAGE_TUNERS")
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
    request->invoked_as = invoked_as_;
    command->add_option("-o,--output", request->output,
                        "The bundle to write (run.tvt), or the next free name");
    command->add_flag("--fail-fast", request->fail_fast,
                      "Stop the command at the first warning: everything fails, or it stalls");
    command->add_flag("--guard", request->guard,
                      "Keep out candidates that the compiler or cost model fails on, or that "
                      "exceed the device's limits");
    command->add_flag("--check", request->check,
                      "Check the results: TVM's winners when the command ends, and Triton's "
                      "configs against each other");
    command
        ->add_option("--skip", request->skip,
                     "Leave out the configs that crashed or hung that earlier run; may be repeated")
        ->type_name("BUNDLE")
        ->allow_extra_args(false);
    command
        ->add_option("--stall", request->stall,
                     "Warn after this long without progress, beyond the run's own limits; 0: never")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.0, 1e7).description(""));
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
    // For `with tvtriage.capture()`.
    command->add_option("--process", request->process)->group("");
    command->parse_complete_callback(
        [this, request = request] { request->command = captured_command_; });
  }

  void add_triage() {
    auto [command, request] =
        add<TriageRequest>("triage", "Name the cause of each failure", "tune.log");
    command
        ->add_option("INPUT", request->inputs,
                     "Bundles, logs, record files, folders or archives; - for standard input")
        ->required();
    command->add_flag("--all", request->all, "Show every finding in full, not one screen");
    command
        ->add_option("--fail-on", request->fail_on,
                     "Exit with 1 on a set-up fault, any failure, no verdict, or a task with no "
                     "pass; may be repeated")
        ->check(CLI::IsMember({"setup", "any", "inconclusive", "empty-task"}))
        ->allow_extra_args(false);
    CLI::Option* cause =
        command->add_option("--cause", request->cause, "Write the Markdown report on this cause")
            ->type_name("ID");
    command
        ->add_option("--candidate", request->candidate,
                     "Write the Markdown report on this candidate")
        ->type_name("N")
        ->transform(candidate_number())
        ->excludes(cause);
    add_privacy_options(command, *request);
  }

  void add_list() {
    auto [command, request] =
        add<ListRequest>("list", "List a bundle's candidates", "run.tvt --failed");
    command->add_option("BUNDLE", request->bundle, kBundleHelp)->required();
    command->add_flag("--failed", request->failed, "Only those that failed");
    command->add_option("--cause", request->cause, "Only those with this cause")->type_name("ID");
    command->add_option("--task", request->task, "Only those of this task")->type_name("NAME");
    command->add_flag("--best", request->best, "Only the fastest of each task")
        ->excludes("--failed", "--cause");
    command->add_flag("--decisions", request->decisions, "With the parameters of each");
    command->add_option("--sort", request->sort, "The fastest kernel first, or the slowest build")
        ->check(CLI::IsMember({"time", "build"}));
  }

  void add_show() {
    auto [command, request] =
        add<ShowRequest>("show", "Show one candidate, or a part of it", "run.tvt 3 --error");
    command->add_option("BUNDLE", request->bundle, kBundleHelp)->required();
    command
        ->add_option("N", request->number,
                     "The candidate's number; with none, --error and --logs are the run's own")
        ->transform(candidate_number());
    CLI::Option_group* parts = command->add_option_group("part");
    parts->require_option(0, 1);
    const auto add_part = [&, request = request](const std::string& part, const std::string& help) {
      parts->add_flag_callback(
          "--" + part, [request, part] { request->part = part; }, help);
    };
    add_part("config", "Its trace or config, with the tuner's decisions");
    add_part("ir", "Its IR, such as scheduled TVMScript");
    add_part("source", "Its generated source: the device's, then the host's");
    add_part("error", "Its whole error");
    add_part("logs", "What its workers and its device printed");
    add_part("reduced", "The script that `reduce` made of it");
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

  static CLI::Validator seconds() { return CLI::Range(0.001, 86400.0).description(""); }

  static void add_device_options(CLI::App* command, const std::shared_ptr<DeviceRequest>& request) {
    CLI::Option* server = command->add_option("--rpc", request->server, "A TVM RPC server or proxy")
                              ->type_name("HOST:PORT");
    // CLI11 would turn the empty value of a bare --tracker into no value.
    command
        ->add_option_function<std::string>(
            "--tracker", [request](const std::string& address) { request->tracker = address; },
            "A TVM tracker (default: TVM_TRACKER_HOST and TVM_TRACKER_PORT)")
        ->type_name("[HOST:PORT]")
        ->expected(0, 1)
        ->excludes(server);
    command->add_option("--key", request->key,
                        "The servers' key (default: TVM_TRACKER_KEY, or the run's)");
    command->add_option("--wait", request->wait, "How long to wait for a free device")
        ->type_name("SECONDS")
        ->check(seconds());
    command->add_option("--python", request->python, "The Python that has the tuner")
        ->type_name("PATH");
    command->add_option("--timeout", request->timeout, "The limit for each step")
        ->type_name("SECONDS")
        ->check(seconds());
  }

  void add_running_options(CLI::App* command, const std::shared_ptr<RunningRequest>& request) {
    request->invoked_as = invoked_as_;
    add_device_options(command, request);
    CLI::Option* opencl = command->add_flag("--opencl", request->opencl,
                                            "Run its source on this machine's OpenCL driver");
    CLI::Option* cuda =
        command->add_flag("--cuda", request->cuda, "Run its source with nvcc and the CUDA driver");
    for (CLI::Option* driver : {opencl, cuda->excludes(opencl)})
      driver->excludes("--rpc", "--tracker", "--key");
    command
        ->add_option("--device-index", request->device_index, "Which of the driver's devices (0)")
        ->check(CLI::Range(0, 1000).description(""));
    command->add_option("--jobs", request->jobs, "How many to try at once")
        ->check(CLI::Range(1, 256).description(""));
    command->add_flag("--no-save", request->no_save, "Keep the attempts out of the bundle");
    command->add_flag("--trust", request->trust,
                      "Run the code of a bundle that someone else captured");
  }

  void add_replay() {
    auto [command, request] = add<ReplayRequest>(
        "replay", "Run candidates again, here or on devices", "run.tvt 3 --rpc 127.0.0.1:9090");
    command->add_option("BUNDLE", request->bundle, kBundleHelp)->required();
    CLI::Option* numbers = command->add_option("N", request->numbers, "Candidates' numbers")
                               ->transform(candidate_number());
    command->add_flag("--failed", request->failed, "All that failed")->excludes(numbers);
    command->add_option("--cause", request->cause, "All with this cause")
        ->type_name("ID")
        ->excludes(numbers);
    add_running_options(command, request);
    command->add_flag("--rebuild", request->rebuild,
                      "Build it again from its trace or config first");
    command->add_option("--target", request->target, "Rebuild for this target");
    CLI::Option* check = command->add_flag("--check", request->check,
                                           "Compare its outputs with the unscheduled workload's");
    command->add_option("--seed", request->seed, "For the inputs of --check (0)")->needs(check);
    command->add_option("--tolerance", request->tolerance, "Relative (default: by the data types)")
        ->check(CLI::Range(0.0, 1e9).description(""))
        ->needs(check);
    command->add_option("--dump", request->dump, "Write the tensors of --check there, as .npy")
        ->type_name("DIR")
        ->needs(check);
    command->add_option("--repeat", request->repeat, "Sessions for each candidate (1)")
        ->check(CLI::Range(1, 10000).description(""));
    command->add_flag("--fix", request->fix, "Apply the fix that triage gives, and see if it works")
        ->excludes("--opencl", "--cuda", "--rebuild", "--target", "--timeout", "--repeat");
    command
        ->add_flag("--locate", request->locate, "Name the buffer that it reads or writes outside")
        ->excludes("--fix", "--repeat");
  }

  void add_verify() {
    auto [command, request] = add<VerifyRequest>(
        "verify", "Check that each task's fastest candidate gives the right result",
        "run.tvt -o checked");
    command->add_option("INPUT", request->bundle, "A bundle, or a tuner's work folder")->required();
    command->add_option("--top", request->top, "Check at least this many of each task (1)")
        ->type_name("K")
        ->check(CLI::Range(1, 1'000'000'000).description(""));
    command
        ->add_option("-o,--output", request->output,
                     "Write a database without the wrong records there")
        ->type_name("FOLDER");
    command->add_option("--seed", request->seed, "For the inputs (0)");
    command->add_option("--tolerance", request->tolerance, "Relative (default: by the data types)")
        ->check(CLI::Range(0.0, 1e9).description(""));
    command->add_option("--dump", request->dump, "Write each check's tensors there, as .npy")
        ->type_name("DIR");
    add_running_options(command, request);
  }

  void add_reduce() {
    auto [command, request] = add<ReduceRequest>(
        "reduce",
        "Shrink a failing candidate to a small script, and name the step and pass at fault",
        "run.tvt 3 -o test_bug.py");
    command->add_option("BUNDLE", request->bundle, kBundleHelp)->required();
    command->add_option("N", request->number, "The candidate's number")
        ->required()
        ->transform(candidate_number());
    command->add_option("-o,--output", request->output,
                        "The script to write (test_bug.py), or the next free name");
    command->add_option("--budget", request->budget, "Stop shrinking after this long (600)")
        ->type_name("SECONDS")
        ->check(seconds());
    add_running_options(command, request);
  }

  void add_doctor() {
    auto [command, request] =
        add<DoctorRequest>("doctor", "Take a tiny kernel through every step, before you tune",
                           "--tracker 127.0.0.1:9190 --key board");
    command
        ->add_option("--target", request->target,
                     "The tuner's target: a name, a tag or JSON (default: propose one)")
        ->each([&given = request->has_target](const std::string&) { given = true; });
    command
        ->add_option("--tuner", request->tuner,
                     "The one to test: tvm (the default), triton or kernel_tuner")
        ->type_name("NAME");
    add_device_options(command, request);
  }

  static void add_privacy_options(CLI::App* command, Privacy& privacy) {
    CLI::Option* patterns = command
                                ->add_option("--redact", privacy.patterns,
                                             "Also hide what this matches; may be repeated")
                                ->type_name("REGEX")
                                ->allow_extra_args(false);
    command->add_flag("--no-redact", privacy.no_redact, "Keep names, paths, addresses and tokens")
        ->excludes(patterns);
  }

  void add_export() {
    auto [command, request] =
        add<ExportRequest>("export", "Write a redacted zip for a bug report", "run.tvt -o bug.zip");
    command
        ->add_option("INPUT", request->input,
                     "A bundle, a log or a folder of logs; - for standard input")
        ->required();
    CLI::Option* numbers =
        command->add_option("N", request->numbers, "Candidates to take as the examples")
            ->transform(candidate_number());
    command->add_option("-o,--output", request->output,
                        "The zip to write (bug.zip), or the next free name");
    command->add_flag("--all", request->all, "Keep the files of every candidate")
        ->excludes(numbers);
    command->add_option("--max-size", request->max_size, "Leave files out to stay under it (25MB)")
        ->type_name("SIZE");
    add_privacy_options(command, *request);
    command->add_flag("--no-artifacts", request->no_artifacts,
                      "Leave out binaries, which cannot be cleaned");
    command->add_flag("--weights", request->weights,
                      "Keep files that hold weights, constants or the values of index tensors");
    command->add_flag("--dry-run", request->dry_run,
                      "List what would leave the machine; write nothing");
  }

  void add_generate() {
    CLI::App* command =
        app_.add_subcommand("generate", "Print the man page, or a shell's completion")
            ->group(group_);
    command->footer("Example: tvtriage generate bash");
    command->add_option("WHAT", generated_, "What to print")
        ->required()
        ->check(CLI::IsMember({"man", "bash", "zsh"}));
    command->callback([this] {
      action_ = [this](const Catalogue& catalogue) {
        print(generate(generated_, app_.get_description(), describe_commands(), catalogue));
        return 0;
      };
    });
  }

  static OptionHelp describe_option(const CLI::Option& option) {
    OptionHelp help{
        {}, option.get_expected_max() > 0 ? option.get_type_name() : "", option.get_description()};
    for (const std::string& name : option.get_snames()) help.names.push_back("-" + name);
    for (const std::string& name : option.get_lnames()) help.names.push_back("--" + name);
    if (help.names.empty()) help.names.push_back(option.get_name());
    return help;
  }

  std::vector<CommandHelp> describe_commands() const {
    std::vector<CommandHelp> commands;
    for (const CLI::App* command : app_.get_subcommands({})) {
      CommandHelp& help = commands.emplace_back(
          CommandHelp{command->get_name(), command->get_description(), command->get_footer()});
      std::vector<const CLI::Option*> options = command->get_options();
      for (const CLI::App* group : command->get_subcommands({})) {
        for (const CLI::Option* option : group->get_options()) {
          if (option->get_single_name() != "help") options.push_back(option);
        }
      }
      for (const CLI::Option* option : options) {
        if (!option->get_group().empty())
          help.options.push_back(describe_option(*option));  // Else it is hidden.
      }
    }
    return commands;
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

  std::string invoked_as_;
  std::string group_;  // in --help, of the commands that are being added
  std::string generated_;
  CLI::App app_{
      "Finds out why the candidates of a kernel tuning run fail: Apache TVM, Triton or Kernel "
      "Tuner.",
      "tvtriage"};
  std::vector<std::string> captured_command_;
  std::vector<std::string> signature_folders_;
  std::vector<std::string> tuner_folders_;
  std::optional<std::string> device_;
  std::function<int(const Catalogue&)> action_;
};

}  // namespace

int dispatch(int argc, char** argv) { return CommandLine(argv[0]).dispatch(argc, argv); }

}  // namespace tvtriage::cli
