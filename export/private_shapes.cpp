#include "export/private_shapes.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <array>
#include <deque>

#include "base/text.h"
#include "bundle/tuner.h"

namespace tvtriage {
namespace {

constexpr std::size_t kSurroundings = 48;

struct Match {
  std::string_view before;
  std::string_view value;
  std::string_view after;
};
using Check = bool (*)(const Match& match);

bool matches(std::string_view text, const RE2& regex) {
  return RE2::PartialMatch(re2::StringPiece(text.data(), text.size()), regex);
}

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

bool is_private_address(const Match& match) {
  static const RE2 version(
      R"((?i)(?:[=<>~]=|\.so\.|(?:version|driver|tensorrt|\bcu(?:da|dnn|blas|fft)|nvidia)[\w-]*\W{0,4})$)",
      RE2::Latin1);
  const std::string_view text = match.value;
  if (!is_ip_address(text) || text == "127.0.0.1" || text.starts_with("0.")) return false;
  // A C++ name such as "add::face" is an IPv6 address too.
  if (contains(text, ":")) return text.size() >= 7 && count_of(text, std::isdigit) > 0;
  if (starts_with_any(text, {"192.168.", "172."})) return true;
  const bool has_port = match.after.size() > 1 && match.after[0] == ':' &&
                        count_of(match.after.substr(1, 1), std::isdigit) > 0;
  const bool ends_name = match.before.ends_with('-') || match.before.ends_with('_');
  return has_port || (!matches(match.before, version) && (!ends_name || text.starts_with("10.")));
}

// False for well-known public sites, and for file names as in a linker's "symbol@libblas.so".
bool is_private_site(const Match& match) {
  static const RE2 is_public(
      R"((?i)(?:^|\.)(?:github(?:usercontent)?\.(?:com|io)|(?:apache|llvm|python(?:hosted)?|pypi|numpy|gnu|)"
      R"(khronos|debian|pytorch|w3)\.org|(?:nvidia|apple|android|google(?:source)?|microsoft|amd|arm|)"
      R"(intel)\.com|readthedocs\.io|huggingface\.co)$|\.(?:so|dylib|dll|py|cpp|tar)$)");
  for (const std::string& site : listed_by_tuners("export", "public_sites")) {
    if (fmt::format(".{}", match.value).ends_with("." + site)) return false;
  }
  return !matches(match.value, is_public);
}

bool is_mailbox(const Match& match) {
  static const RE2 library(R"(^@[\w.+-]+\.(?:so|dylib|dll|py|cpp|tar)\b)", RE2::Latin1);
  return !matches(match.after, library) && match.value != "git";
}

// Names made of words change between letters and digits, or case, far less often than random text.
bool looks_random(const Match& match) {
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

// False for what source code assigns to `token` or `password`: a name, a call, a placeholder, or a
// language model's token.
bool is_literal_secret(const Match& match) {
  static const RE2 code(
      R"((?i)^(?:none|null|true|false|\d{1,5}|[$<{%*].*|(?:self|args|os|config)\..*)$)",
      RE2::Latin1);
  static const RE2 of_a_model(
      R"((?i)(?:[be]os|pad|unk|sep|cls|mask|next|last|num|max|stop|start|end)_?token\W*$)",
      RE2::Latin1);
  return !matches(match.value, code) && !matches(match.before, of_a_model);
}

bool has_digit(const Match& match) { return count_of(match.value, std::isdigit) > 0; }
bool is_secret_with_digit(const Match& match) {
  return has_digit(match) && is_literal_secret(match);
}

using Shapes = std::deque<Shape>;
using enum PrivateKind;

constexpr std::string_view kAnyName = R"([\w\x80-\xff](?:[\w.\x80-\xff-]*[\w\x80-\xff])?)";
constexpr std::string_view kAnyHost = R"([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)";
constexpr std::string_view kAnySecret =
    R"((?i:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private|secret)[_-]?key))";

// Adds a pattern, expanding {NAME}, {HOST}, {SECRET} and {QUOTE} (a possibly escaped quote).
void add(Shapes& shapes, PrivateKind kind, std::string pattern, Check check = nullptr) {
  const std::array<std::pair<std::string_view, std::string_view>, 4> parts = {
      {{"{NAME}", kAnyName},
       {"{HOST}", kAnyHost},
       {"{SECRET}", kAnySecret},
       {"{QUOTE}", R"(\\?['"])"}}};
  for (const auto& [name, part] : parts) {
    for (std::size_t at = 0; (at = pattern.find(name)) != std::string::npos;)
      pattern.replace(at, name.size(), fmt::format("(?:{})", part));
  }
  shapes.emplace_back(kind, pattern, check);
}

void add_users_and_hosts(Shapes& all) {
  const std::string prompt = R"((?::[~/]| [~\w/.-]+ ?[\]%$]|: Permission denied|'s password))";
  const std::string remote = R"(\b(?:ssh|scp|sftp|rsync)\b[^\n@]{0,80}[ '"])";
  add(all, kUser, "/(?:home[0-9]?|[Uu]sers)/({NAME})");
  add(all, kUser, R"(/Users/([A-Z]\w+(?: [A-Z]\w+){1,2})/)");
  add(all, kUser, R"((?i):\\+Users\\+([^\\/:*?"<>|\n]{1,40})\\)");
  add(all, kUser, R"((?:pytest-of-|\b(?:USER|LOGNAME|USERNAME)=|\buid=\d+\()({NAME}))");
  add(all, kUser, "({NAME})@{HOST}" + prompt);
  add(all, kUser, R"(({NAME})@(?:[\w-]+\.)+(?:[a-z]{2,}|\d+\.\d+\.\d+)\b)", is_mailbox);
  add(all, kUser, remote + "({NAME})@");
  add(all, kUser, R"(://({NAME}):[^\s/@]+@)");
  add(all, kUser,
      R"(([A-Z][\w\x80-\xff]+)(?:'s|\xe2\x80\x99s|s-)[ -]?(?:iPhone|iPad|MacBook|Mac-mini))");
  add(all, kUser, R"((?:Apple Development|iPhone Developer): ([^\n"()@]{3,60}) \()");

  add(all, kHost, R"(\w@({HOST}))" + prompt);
  add(all, kHost, R"(\w@((?:[\w-]+\.)+[a-z]{2,})\b)", is_private_site);
  add(all, kHost, remote + "{NAME}@({HOST})");
  add(all, kHost,
      R"((?m)(?:^|[$='"] ?)ssh (?:-[46AnqtTvx]+ |-[ilopF] \S+ )*({HOST})(?: [\w'"]|$))");
  add(all, kHost, R"(\b[a-z]{3,5}://(?:[^\s/@]+@)?({HOST}))", is_private_site);
  add(all, kHost,
      R"((?:--(?:[\w-]*host(?:name)?|(?:rpc-)?tracker|rpc|custom-addr)[= ]|HOST(?:NAME)?=)['"]?({HOST}))",
      is_private_site);
  add(all, kHost,
      R"((?:(?:\b|tracker_|rpc_)host ?= ?|\bconnect(?:_tracker)?\(|resolve host |Permanently added |)"
      R"([Cc]onnect(?:ing|ed)? to (?:(?:server|tracker) )?\(){QUOTE}\[?({HOST}))",
      is_private_site);
  add(all, kHost, R"((?:[Cc]onnect(?:ing|ed)? to|[Tt]racker (?:at|address)) ({HOST}):\d{2,5}\b)");
  add(all, kHost, R"((?:connect to host|resolve hostname|cannot obtain address of) ({HOST}))");
  add(all, kHost, R"(Connection to ({HOST}) closed)");
  add(all, kHost, R"(\b([\w.-]+\.(?:local|lan|internal|corp|home|intranet)):\d{2,5}\b)");
  add(all, kHost, R"(\b(ip(?:-\d{1,3}){4})\b)");
  add(all, kHost, R"(\b(?:Linux|Darwin) ({HOST}) \d+\.\d+\.\d+\S* (?:#\d|Darwin))");
  add(all, kHost,
      R"((?m)^(?:[A-Z][a-z]{2} [ \d]\d |\d{4}-\d\d-\d\dT)\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-][\d:]+)? )"
      R"(({HOST}) (?:\S+\[\d+\]|kernel:))");
}

void add_addresses_and_serials(Shapes& all) {
  add(all, kAddress,
      R"((?:^|[^A-Za-z0-9.+]|\\[nt])((?:\d{1,3}\.){3}\d{1,3})(?:$|[^A-Za-z0-9.]|\.$|\.\D))",
      is_private_address);
  add(all, kAddress,
      R"((?:^|[^\w:])((?:[0-9A-Fa-f]{1,4}:|::)[0-9A-Fa-f:]*:[0-9A-Fa-f]{1,4})(?:$|[^\w:(<]|: ))",
      is_private_address);
  add(all, kSerial,
      R"((?:\badb(?:\.exe)? (?:\S+ ){0,4}?-s |\bidevice\w+ (?:\S+ ){0,4}?(?:-u|--udid) |ANDROID_SERIAL(?:_NUMBER)?=)['"]?([\w.-]+))");
  add(all, kSerial,
      R"((?i)(?:\b|_)(?:serial(?:[ _-]?(?:no|number))?|udid|ecid|imei)\\?['"\]]? ?[:= ] ?\\?['"\[]?([\w-]{6,}))",
      has_digit);
  add(all, kSerial, R"((?m)^(\w{6,})\s+(?:device|unauthorized|offline)(?:\r?$| usb:| product:))",
      has_digit);
  add(all, kSerial, R"(device '([\w.-]{6,})' not found)", has_digit);
  add(all, kSerial, R"(\badb-(\w{6,})-\w+\._adb)");
  add(all, kSerial, R"((?:\[(?:dis)?connected:|iOS,id=)([0-9a-f]{40})\b)");
  add(all, kSerial,
      R"(\b(0000[0-9A-Fa-f]{4}-[0-9A-Fa-f]{16}|(?:GPU|MIG)-[0-9a-f]{8}-[0-9a-f-]{27}|(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2})\b)");
}

void add_tokens(Shapes& all) {
  const std::string value = R"(([^\s"'\\,;&(){}\[\]]{4,}))";
  add(all, kToken,
      R"((?:^|[^\w.]|\\[nt])((?:gh[pousr]_|github_pat_|glpat-|hf_|sk-|[sr]k_live_|xox[abposr]-|npm_|pypi-|AIza|ya29\.)[\w-]{20,}|A[KS]IA[0-9A-Z]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*))");
  add(all, kToken, "{SECRET}(?:_[A-Z]+)?(?:=|{QUOTE}? ?[:=] ?{QUOTE})" + value, is_literal_secret);
  add(all, kToken,
      R"((?:--[\w-]*{SECRET} |\bsshpass -p ?|\bwandb login |[?&](?i:sig|signature)=))" + value,
      is_literal_secret);
  add(all, kToken, R"({SECRET} ?[:=] ([\w+/=.~-]{8,}))", is_secret_with_digit);
  add(all, kToken, R"((?im)^\s*passw(?:or)?d: (\S{6,})\r?$)", is_literal_secret);
  add(all, kToken, R"(\b(?:Bearer|Authorization: \w+) ([\w+/=.~-]{8,}))");
  add(all, kToken, R"(://[^\s/:@]*:([^\s/@]+)@)");
  add(all, kToken, R"(PRIVATE KEY-----((?:[^-]|-[^-]){40,})-----END)");
  add(all, kToken, R"((?:^|[^\w+/]|\\[nt])([A-Za-z0-9]{32,})(?:$|[^\w+/]))", looks_random);
}

const Shapes& shapes() {
  static const Shapes all = [] {
    Shapes list;
    add_users_and_hosts(list);
    add_addresses_and_serials(list);
    add_tokens(list);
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

void find_private_shapes(std::string_view text,
                         const std::function<void(const PrivateMatch&)>& found) {
  const re2::StringPiece whole(text.data(), text.size());
  for (const Shape& shape : shapes()) {
    std::array<re2::StringPiece, 2> groups;
    for (std::size_t from = 0;
         shape.regex.Match(whole, from, whole.size(), RE2::UNANCHORED, groups.data(), 2);) {
      const std::string_view value(groups[1].data(), groups[1].size());
      const std::size_t start = value.data() - text.data();
      const std::size_t lead = std::min(start, kSurroundings);
      from = start + value.size();
      if (shape.holds == nullptr ||
          shape.holds({text.substr(start - lead, lead), value, text.substr(from, kSurroundings)}))
        found({shape.kind, value, {groups[0].data(), groups[0].size()}});
    }
  }
}

}  // namespace tvtriage
