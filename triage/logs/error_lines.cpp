#include "triage/logs/error_lines.h"

#include <array>

#include "triage/matching/regex.h"

namespace tvtriage {

std::span<const std::string_view> error_keywords() {
  static constexpr auto kKeywords = std::to_array<std::string_view>(
      {"error: ",     "Error: ",     "ERROR: ",    " error ",    " Error ",    " ERROR ",
       " ERROR:",     ":ERROR:",     "[error]",    "[Error]",    "[ERROR]",    "[ERROR ",
       "[ERROR:",     " ERROR]",     "|ERROR|",    "<ERROR>",    "fatal: ",    "FATAL: ",
       " FATAL ",     " FATAL:",     ":FATAL:",    "[fatal]",    "[FATAL]",    "[FATAL ",
       "[FATAL:",     " FATAL]",     "CRITICAL",   "[critical]", "SEVERE:",    "level=error",
       "level=fatal", "\"error\"",   "\"ERROR\"",  "\"fatal\"",  "Error('",    "Error(\"",
       "Exception",   "panicked at", "Terminated", "with code ", "exit code ", "on signal ",
       ": *** ["});
  return kKeywords;
}

bool is_error_line(std::string_view line) {
  // Loggers set a level apart from the message, by brackets, bars, colons or columns.
  static const Regex level(
      R"re((?:^|[\[<|:]|[\]\d)|-] +)(?:ERROR|FATAL|CRITICAL|SEVERE)(?:[\]>|: ]|$)|)re"
      R"re(\[(?:[Ee]rror|fatal|critical)\]|\blevel"?[=:] ?"?(?i:error|fatal)\b)re");
  // "error: text", "Error 0x27: text", "error C2065: text", "Fatal Python error: text"
  static const Regex labelled(
      R"re((?:^|[\s\[(])(?:[Ee]rror|ERROR|[Ff]atal|FATAL)(?: [\w#-]*\d\w*|\[\w+\])? ?: +\S|)re"
      R"re(^(?:[Ee]rror|[Ff]atal):|^Error (?:in|while|loading) |' panicked at )re");
  static const Regex exception(
      R"re(^[\w.$]*\w(?:Error|Exception)(?:$|: |\(['"])|[\s(\[]\w+(?:Error|Exception)\(['"]|)re"
      R"re((?:^|\s)(?:\w+\.){2,}\w+(?:Error|Exception)$|^Exception in thread |Exception: \S)re");
  // How shells, launchers and make report a command that failed.
  static const Regex ending(
      R"re(^Terminated$|(?:exited with|(?:terminated|finished) with exit) code -?[1-9]|)re"
      R"re(exited on signal \d|^make\S*: \*\*\* \[)re");
  // A warning that quotes an error, or the size of a numerical error.
  static const Regex harmless(
      R"re((?i)(?:\bwarn|warning|\bdebug)\b.*(?:error|exception|fatal)|\bno error|)re"
      R"re(error ?: +(?:[-+]?[\d.]+(?:e[-+]?\d+)?|none|null|false|nan|tensor\(.*|array\(.*|\[[-\d. ,e]*\]))re"
      R"re( ?(?:%|\w{1,3})?(?:$|[,;)|]| +\(| +\w[\w ]*[:=]))re");
  if (level.found_in(line)) return true;
  return (labelled.found_in(line) || exception.found_in(line) || ending.found_in(line)) &&
         !harmless.found_in(line);
}

}  // namespace tvtriage
