#include "share/private_shapes.h"

#include <arpa/inet.h>
#include <re2/re2.h>

#include <array>
#include <deque>

#include "base/text.h"

namespace tvtriage {
namespace {

using Check = bool (*)(std::string_view value);

struct Shape {
  Shape(PrivateKind what, const std::string& pattern, Check check = nullptr)
      : kind(what), regex(pattern, RE2::Latin1), holds(check) {}

  PrivateKind kind;
  RE2 regex;  // its first group is the value
  Check holds;
};

int count_of(std::string_view text, int (*test)(int)) {
  return static_cast<int>(
      std::count_if(text.begin(), text.end(), [&](unsigned char c) { return test(c) != 0; }));
}

// A C++ name such as "add::face" is an IPv6 address too.
bool is_private_address(std::string_view text) {
  if (!is_ip_address(text) || text == "127.0.0.1" || text.starts_with("0.")) return false;
  return !contains(text, ":") || (text.size() >= 7 && count_of(text, std::isdigit) > 0);
}

bool is_private_site(std::string_view host) {
  static const RE2 is_public(
      R"((?i)(?:.*\.)?(?:github(?:usercontent)?\.(?:com|io)|(?:apache|llvm|python|pypi|numpy|gnu|)"
      R"(khronos|debian|pytorch|w3)\.org|(?:nvidia|apple|android|google(?:source)?|microsoft|amd|arm|)"
      R"(intel)\.com|(?:tvm|mlc)\.ai|readthedocs\.io|huggingface\.co))");
  return !RE2::FullMatch(std::string(host), is_public);
}

// Names made of words change between letters and digits, or case, far less often than random text.
bool looks_random(std::string_view text) {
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

// Source code assigns to `token` and `password` too: a name, a call or a placeholder.
bool is_literal_secret(std::string_view text) {
  static const RE2 code(
      R"((?i)none|null|true|false|\d{1,5}|[$<{%*].*|(?:self|args|os|config)\..*)");
  return !RE2::FullMatch(std::string(text), code);
}

bool has_digit(std::string_view text) { return count_of(text, std::isdigit) > 0; }

const std::deque<Shape>& shapes() {
  using enum PrivateKind;
  static const std::deque<Shape> all = [] {
    const std::string name = R"([\w\x80-\xff](?:[\w.\x80-\xff-]*[\w\x80-\xff])?)";
    const std::string host = R"([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)";
    const std::string secret =
        R"((?i:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private|secret)[_-]?key))";
    const std::string value = R"(([^\s"'\\,;&(){}\[\]]{4,}))";
    const std::string remote = R"(\b(?:ssh|scp|sftp|rsync)\b[^\n@]{0,80}[ '"])";
    const std::string start = R"((?:^|[^\w.]|\\[nt]))";
    std::deque<Shape> list;
    const auto add = [&](PrivateKind kind, const std::string& pattern, Check check = nullptr) {
      list.emplace_back(kind, pattern, check);
    };
    add(kUser, "/(?:home[0-9]?|Users)/(" + name + ")");
    add(kUser, R"((?i):\\+Users\\+([^\\/:*?"<>|\n]{1,40})\\)");
    add(kUser, "pytest-of-(" + name + ")");
    add(kUser, R"(\b(?:USER|LOGNAME|USERNAME)=()" + name + ")");
    add(kUser, "(" + name + ")@" + host + R"((?::[~/]| [~\w/.-]+ ?[\]%$]))");
    add(kUser, "(" + name + R"()@(?:[\w-]+\.)+(?:[a-z]{2,}|\d+\.\d+\.\d+)\b)");
    add(kUser, remote + "(" + name + ")@");
    add(kUser, "://(" + name + R"():[^\s/@]+@)");
    add(kUser,
        R"(([A-Z][\w\x80-\xff]+)(?:'s|\xe2\x80\x99s|s-)[ -]?(?:iPhone|iPad|MacBook|Mac-mini))");
    add(kHost, R"(\w@()" + host + R"()(?::[~/]| [~\w/.-]+ ?[\]%$]))");
    add(kHost, R"(\w@((?:[\w-]+\.)+[a-z]{2,})\b)", is_private_site);
    add(kHost, remote + name + "@(" + host + ")");
    add(kHost, R"(\b[a-z]{3,5}://(?:[^\s/@]+@)?()" + host + ")", is_private_site);
    add(kHost,
        R"((?:--(?:host|(?:rpc-)?tracker|rpc|custom-addr)[= ]|HOST(?:NAME)?=|[Cc]onnect(?:ing|ed)? to (?:(?:server|tracker) )?\(\\?')[ '"]?()" +
            host + ")");
    add(kHost, R"((?:[Cc]onnect(?:ing|ed)? to|tracker at) ()" + host + R"():\d{2,5}\b)");
    add(kHost, R"(\b([\w.-]+\.(?:local|lan|internal|corp|home|intranet)):\d{2,5}\b)");
    add(kHost,
        R"((?m)^[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d(?:\.\d+)? ()" + host + R"() \S+\[\d+\])");
    add(kAddress, R"((?:^|[^\w.+-]|\\[nt])((?:\d{1,3}\.){3}\d{1,3})(?:$|[^\w.]|\.$|\.\D))",
        is_private_address);
    add(kAddress,
        R"((?:^|[^\w:])((?:[0-9A-Fa-f]{1,4}:|::){1}[0-9A-Fa-f:]*:[0-9A-Fa-f]{1,4})(?:$|[^\w:(<]))",
        is_private_address);
    add(kSerial,
        R"((?:\badb(?:\.exe)? (?:\S+ ){0,4}?-s |\bidevice\w+ (?:\S+ ){0,4}?(?:-u|--udid) |ANDROID_SERIAL(?:_NUMBER)?=)['"]?([\w.-]+))");
    add(kSerial,
        R"((?i)(?:\b|_)(?:serial(?:[ _-]?(?:no|number))?|udid|ecid|imei)\\?['"\]]? ?[:= ] ?\\?['"\[]?([\w-]{6,}))",
        has_digit);
    add(kSerial, R"((?m)^(\w{6,})\s+(?:device|unauthorized|offline)(?:$| usb:| product:))",
        has_digit);
    add(kSerial,
        R"(\b(0000[0-9A-Fa-f]{4}-[0-9A-Fa-f]{16}|(?:GPU|MIG)-[0-9a-f]{8}-[0-9a-f-]{27}|(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2})\b)");
    add(kToken,
        start +
            R"(((?:gh[pousr]_|github_pat_|glpat-|hf_|sk-|[sr]k_live_|xox[abposr]-|npm_|pypi-|AIza|ya29\.)[\w-]{20,}|A[KS]IA[0-9A-Z]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*))");
    add(kToken, secret + R"((?:_[A-Z]+)?(?:=|\\?['"]? ?[:=] ?\\?['"]))" + value, is_literal_secret);
    add(kToken, R"(--[\w-]*)" + secret + " " + value, is_literal_secret);
    add(kToken, secret + R"( ?[:=] ([\w+/=.~-]{8,}))", has_digit);
    add(kToken, R"(\b(?:Bearer|Authorization: \w+) ([\w+/=.~-]{8,}))");
    add(kToken, R"(://[^\s/:@]*:([^\s/@]+)@)");
    add(kToken, R"(PRIVATE KEY-----((?:[^-]|-[^-]){40,})-----END)");
    add(kToken, R"((?:^|[^\w+/]|\\[nt])([A-Za-z0-9]{32,})(?:$|[^\w+/]))", looks_random);
    return list;
  }();
  return all;
}

}  // namespace

std::string_view name_of(PrivateKind kind) {
  constexpr std::array<std::string_view, 7> kKinds = {
      "home folder", "user name", "host name", "IP address", "serial", "token", "--redact match"};
  return kKinds.at(static_cast<std::size_t>(kind));
}

bool is_ip_address(std::string_view text) {
  in6_addr room{};
  return ::inet_pton(contains(text, ":") ? AF_INET6 : AF_INET, std::string(text).c_str(), &room) ==
         1;
}

void find_private_shapes(std::string_view text, const std::function<void(const Sighting&)>& found) {
  const re2::StringPiece whole(text.data(), text.size());
  for (const Shape& shape : shapes()) {
    std::array<re2::StringPiece, 2> groups;
    for (std::size_t from = 0;
         shape.regex.Match(whole, from, whole.size(), RE2::UNANCHORED, groups.data(), 2);) {
      const std::string_view value(groups[1].data(), groups[1].size());
      if (shape.holds == nullptr || shape.holds(value))
        found({shape.kind, value, {groups[0].data(), groups[0].size()}});
      from = value.data() + value.size() - text.data();
    }
  }
}

}  // namespace tvtriage
