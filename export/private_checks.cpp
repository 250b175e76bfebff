#include "export/private_checks.h"

#include <algorithm>
#include <map>

#include "base/scanning.h"
#include "base/text.h"
#include "export/private_folders.h"
#include "export/private_shapes.h"
#include "triage/matching/regex.h"

namespace tvtriage {
namespace {

int count_of(std::string_view text, int (*test)(int)) {
  return static_cast<int>(
      std::count_if(text.begin(), text.end(), [&](unsigned char c) { return test(c) != 0; }));
}

// Four numbers are a version if they follow a name, unless they or that name point to a network.
bool is_no_version(const ValueInText& match) {
  static const Regex local(R"(^(?:192\.168|172\.(?:1[6-9]|2\d|3[01])|169\.254)\.)");
  static const Regex port(R"(^(?::\d|/\d\d?\b[^./]|['"], ?\d{2,5}\)))");
  static const Regex version_word(
      R"((?i)(?:[=<>~]=|\.so\.|(?:version|driver|release|build|sdk|windows|tensorrt|firmware|)"
      R"(\b(?:lib)?cu(?:da|dnn|blas|fft|rand|solver|sparse)|nvidia)[\w-]*(?:\W{0,4}| +))$)");
  static const Regex network_word(
      R"((?i)(?:\b(?:to|from|at|on|via|of|is|and|or|ip|inet|ping|ssh|dns|src|dst)|host(?:name)?|)"
      R"(addr(?:ess)?|server|client|tracker|proxy|peer|gateway|board|device|node|connect\w*)[ _/-]$)");
  static const Regex name(R"([A-Za-z]\w*[ _/-]$)");
  static const Regex small(R"(^(?:[1-9]|1[1-9]|[23]\d)\.\d\d?\.)");
  const std::string_view text = match.value;
  if (!is_ip_address(text) || text == "127.0.0.1" || text.starts_with("0.")) return false;
  if (local.found_in(text) || port.found_in(std::string(match.after) + " ")) return true;
  if (version_word.found_in(match.before)) return false;
  return !small.found_in(text) || !name.found_in(match.before) ||
         network_word.found_in(match.before);
}

// A C++ name such as "add::face" is an IPv6 address too.
bool is_ipv6(const ValueInText& match) {
  return match.value.size() >= 7 && is_ip_address(match.value) &&
         count_of(match.value, std::isdigit) > 0;
}

// False for a variable that is passed in a call.
bool is_no_argument(const ValueInText& match) {
  const bool is_name = match.value.find_first_not_of("abcdefghijklmnopqrstuvwxyz_.") == kNone;
  return !is_name || !match.before.ends_with('=') || !starts_with_any(match.after, {",", ")", "("});
}

bool is_no_group(const ValueInText& match) {
  return !match.after.starts_with('/') || !groups_users(match.value);
}

// Names made of words change between letters and digits, or case, far less often than random text.
bool looks_random(const ValueInText& match) {
  const std::string_view text = match.value;
  if (starts_with_any(text, {"_Z", "__Z"}) || count_of(text, std::isdigit) < 3 ||
      count_of(text, std::isupper) < 4 || count_of(text, std::islower) < 4)
    return false;
  const auto class_of = [](unsigned char c) {
    return std::isdigit(c) != 0 ? 0 : std::isupper(c) != 0 ? 1 : 2;
  };
  std::size_t changes = 0;
  for (std::size_t i = 1; i < text.size(); ++i)
    changes += class_of(text[i]) != class_of(text[i - 1]) ? 1 : 0;
  return text.size() <= 200 && 20 * changes >= 9 * text.size();
}

}  // namespace

PrivateCheck private_check_named(std::string_view name) {
  static const std::map<std::string_view, PrivateCheck> checks = {
      {"is_no_version", is_no_version},
      {"is_ipv6", is_ipv6},
      {"is_no_argument", is_no_argument},
      {"is_no_group", is_no_group},
      {"looks_random", looks_random}};
  const auto found = checks.find(name);
  return found == checks.end() ? nullptr : found->second;
}

}  // namespace tvtriage
