#include "triage/logs/launchers.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/fast_json.h"
#include "base/text.h"
#include "triage/matching/regex.h"
#include "triage/matching/traceback.h"

namespace tvtriage {
namespace {

// A regex matches the whole prefix. Its first group names the process, and its second marks a
// partial line.
struct LauncherForm {
  Regex regex;
  bool is_ambiguous = false;  // a program's own lines may look like this
};

constexpr std::size_t kFormsOfAnyFile = 2;  // the first ones
constexpr std::size_t kDockerJson = 2;

const std::vector<LauncherForm>& launcher_forms() {
  static const std::vector<LauncherForm> forms = [] {
    const std::string stamp = R"(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+][\d:]+))";
    const std::string start = "^(?:" + stamp + " )?";
    const std::string colours = R"((?:\x1b\[\d+m)*)";
    return std::vector<LauncherForm>{
        // PyTorch's tracebacks
        {Regex(start + R"(\[rank(\d+)\]: ?)")},
        // Ray
        {Regex(start + colours + R"(\((?:\S+ )?pid=(\d+(?:, ip=[\d.]+)?)\))" + colours + " ?")},
        {Regex(R"(^\{"log":")")},
        // torchrun --tee
        {Regex(start + R"(\[default(\d+)\]:)")},
        // Open MPI's --tag-output
        {Regex(start + R"(\[[^\],\s]+,(\d+)\]<std(?:out|err)>:)")},
        // kubectl logs --prefix
        {Regex(R"(^\[(pod/[^\]\s]+)\] ?)")},
        // The files under /var/log/pods
        {Regex("^" + stamp + R"( std(?:out|err) ()(?:F|(P)) ?)")},
        // journalctl, with its short and its ISO time stamps
        {Regex(R"(^(?:[A-Z][a-z]{2} [ \d]\d [\d:.]{8,}|)" + stamp +
               R"() [\w.-]+ [^\s\[]+\[\d+\]: ?)")},
        // gh run view --log
        {Regex(R"(^([^\t]+)\t[^\t]+\t(?:\xEF\xBB\xBF)?)" + stamp + " ?")},
        // docker build
        {Regex(R"(^#\d+ \d+\.\d+(?: |$))")},
        // MPICH's -prepend-rank
        {Regex(R"(^\[(\d+)\](?: |$))"), true},
        // srun --label
        {Regex(start + R"( *(\d+):(?: |$))"), true},
    };
  }();
  return forms;
}

std::optional<LauncherPrefixes::Stripped> without_prefix(const LauncherForm& form,
                                                         std::string_view line) {
  std::array<re2::StringPiece, 3> groups;
  const re2::RE2& regex = form.regex.compiled();
  if (!regex.Match(line, 0, line.size(), re2::RE2::ANCHOR_START, groups.data(),
                   1 + regex.NumberOfCapturingGroups()))
    return std::nullopt;
  return {
      {line.substr(groups[0].size()), {groups[1].data(), groups[1].size()}, !groups[2].empty()}};
}

// A native stack or a listing numbers its lines too, but gives each another number.
bool labels_processes(const LauncherForm& form, const std::vector<std::string_view>& lines) {
  std::set<std::string_view> processes;
  std::size_t labelled = 0;
  std::size_t with_text = 0;
  for (const std::string_view line : lines) {
    with_text += trim(line).empty() ? 0 : 1;
    const auto stripped = without_prefix(form, line);
    if (!stripped) continue;
    if (stripped->text.starts_with(kTracebackHeader)) return true;
    const std::string_view word = stripped->text.substr(0, stripped->text.find(' '));
    if (contains(word, "::") || starts_with_any(word, {"0x", "_Z"})) continue;
    ++labelled;
    processes.insert(stripped->process);
  }
  return 2 * labelled > with_text && labelled >= 3 * processes.size();
}

// Spares most files the cost of compiling the regexes.
bool may_have_prefix(std::string_view line) {
  line = line.substr(0, 200);
  const std::size_t after_digits = line.find_first_not_of("0123456789 ");
  return starts_with_any(line, {"#", "{\"log\"", "[pod/"}) || contains(line, "]:") ||
         contains(line, "]<std") || contains(line, " std") || contains(line, "pid=") ||
         contains(line, "\t2") || contains(line, "\t\xEF") || contains(line, "Z ") ||
         (after_digits > 0 && after_digits != std::string_view::npos &&
          line[after_digits] == ':') ||
         (line.starts_with('[') && line.find(']') == line.find_first_not_of("0123456789", 1));
}

}  // namespace

LauncherPrefixes::LauncherPrefixes(std::string_view sample) {
  const std::vector<std::string_view> lines = split_lines(sample);
  std::vector<std::string_view> suspects;
  std::copy_if(lines.begin(), lines.end(), std::back_inserter(suspects), may_have_prefix);
  if (suspects.empty()) return;
  for (std::size_t index = 0; index < launcher_forms().size(); ++index) {
    const LauncherForm& form = launcher_forms()[index];
    const auto matches = [&](std::string_view line) { return form.regex.found_in(line); };
    if (std::any_of(suspects.begin(), suspects.end(), matches) &&
        (!form.is_ambiguous || labels_processes(form, lines)))
      forms_.push_back(index);
  }
}

std::optional<LauncherPrefixes::Stripped> LauncherPrefixes::strip(std::string_view line) {
  std::optional<Stripped> stripped;
  for (const std::size_t index : forms_) {
    if (!(stripped = without_prefix(launcher_forms()[index], line))) continue;
    if (index != kDockerJson) break;
    static thread_local simdjson::dom::parser parser;
    const fast_json::Value text = parser.parse(line.data(), line.size())["log"];
    if (!text.is_string()) return std::nullopt;
    decoded_ = fast_json::text_of(text);
    stripped = {decoded_, "", !decoded_.ends_with('\n')};
    while (stripped->text.ends_with('\n') || stripped->text.ends_with('\r'))
      stripped->text.remove_suffix(1);
    break;
  }
  // These may also stand inside another launcher's prefix.
  if (stripped) line = stripped->text;
  if (!line.starts_with("[rank") && !contains(line.substr(0, 100), "pid=")) return stripped;
  for (std::size_t index = 0; index < kFormsOfAnyFile; ++index) {
    std::optional<Stripped> inner = without_prefix(launcher_forms()[index], line);
    if (!inner) continue;
    if (!stripped) return inner;
    stripped->text = inner->text;
    if (stripped->process.empty()) stripped->process = inner->process;
    break;
  }
  return stripped;
}

}  // namespace tvtriage
