#include "export/redactor.h"

#include <re2/re2.h>

#include "base/error.h"
#include "base/scanning.h"
#include "base/text.h"
#include "bundle/tuner.h"
#include "export/private_folders.h"

namespace tvtriage {
namespace {

constexpr std::size_t kShortestName = 3;
constexpr std::size_t kShortestInsideWords = 8;
constexpr std::size_t kMostContexts = 200;
constexpr std::size_t kMostShortTexts = 100'000;

// User and host names that identify nobody, and appear in many paths.
constexpr std::string_view kCommonNames =
    "root user users admin home host python lib bin tmp usr opt src build work data test dev "
    "ubuntu debian linux android runner docker server worker local main master git conda cuda";

// An account or a host may have one of these as its name. Replacing it everywhere would garble the
// errors that the export is meant to show.
constexpr std::string_view kWordsOfErrors =
    "access address and apple are argument arm block buffer builder cache call can cannot check "
    "child clang client code compile compiler config connection core cost cpu default device "
    "driver "
    "elf error exception fail failed fatal file for found from function gcc generic global gpu has "
    "index input intel invalid kernel key library limit line link linker llvm load loader log max "
    "memory metal min model module name not null numpy nvcc nvidia object opencl out output port "
    "process proxy remote result rocm rpc run runtime session shared signal size source stack "
    "symbol system target task the thread time timeout tracker tuner type undefined unknown value "
    "version vulkan was with";

char lower(char byte) { return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte + 32) : byte; }

std::string in_lower_case(std::string_view text) {
  std::string result(text);
  std::transform(result.begin(), result.end(), result.begin(), lower);
  return result;
}

bool is_letter_or_digit(char byte) { return byte != '_' && is_word_character(byte); }

// A word also starts after an escape such as "\n" in quoted text, and after an ANSI colour code.
bool starts_word(std::string_view text, std::size_t start) {
  if (start == 0 || start == text.size() || !is_letter_or_digit(text[start]) ||
      !is_letter_or_digit(text[start - 1]))
    return true;
  if (start < 2) return false;
  return text[start - 2] == '\\' || (contains("mK", text.substr(start - 1, 1)) &&
                                     contains("0123456789[", text.substr(start - 2, 1)));
}

bool is_letter(char byte) { return is_letter_or_digit(byte) && !is_digit(byte); }

// Whether the text from `start` to `end` is a word of a path, and not of a division or a comment.
bool is_word_of_path(std::string_view text, std::size_t start, std::size_t end) {
  const bool follows_letter = start > 0 && is_letter(text[start - 1]);
  if (follows_letter || (end < text.size() && (is_letter(text[end]) || text[end] == '(')))
    return false;
  const auto is_of_path = [](char byte) {
    return is_word_character(byte) || contains("./\\~+@-", {&byte, 1});
  };
  constexpr std::size_t kLongestPath = 4096;
  std::size_t first = start;
  while (first > 0 && start - first < kLongestPath && is_of_path(text[first - 1])) --first;
  const std::string_view before = text.substr(first, start - first);
  const char opener = first == 0 ? ' ' : text[first - 1];
  if (opener == ')' || opener == ']' || before == "//") return false;
  return starts_with_any(before, {"/", "~", "./", "../"}) ||
         (opener == ':' && before.starts_with('\\')) ||
         std::count(before.begin(), before.end(), '/') > 1;
}

bool is_whole_folder(std::string_view text, std::size_t start, std::size_t end) {
  return start > 0 && text[start - 1] == '/' && is_word_of_path(text, start, end) &&
         (end == text.size() || !(is_word_character(text[end]) || text[end] == '-'));
}

// A scheduler lists nodes as "volta[01-04]", and elsewhere gives one as "volta03".
bool is_node_number(std::string_view text, std::size_t at) {
  return is_letter(text[at - 1]) && at + 1 < text.size() && is_digit(text[at]) &&
         is_digit(text[at + 1]);
}

// Any system has folders of these names.
bool names_nobody(std::string_view user) {
  static const std::vector<std::string> of_tuners = listed_by_tuners("export", "ordinary_words");
  return contains(fmt::format(" {} ", kCommonNames), fmt::format(" {} ", user)) ||
         std::count(of_tuners.begin(), of_tuners.end(), user) > 0;
}

bool is_stand_in(std::string_view value) {
  static const RE2 form(
      R"((?:/home/)?(?:user|host|serial|token|redacted|folder)\d+|localhost|198\.1[89]\..*|127\.255\..*|2001:db8::\w+)");
  return RE2::FullMatch(std::string(value), form);
}

// Keys whose values tvtriage defines. Redacting them would make the record unreadable.
bool is_structural(std::string_view key) {
  return key == "outcome" || key == "step" || key == "dtype" || key == "uid" || key == "verdict" ||
         key == "linkage" || key == "signal" || key == "tuner";
}

bool names_code(std::string_view key) {
  return key == "tag" || key == "mcpu" || key == "mtriple" || key == "arch" || key == "model" ||
         key == "entry" || key == "kernel";
}

}  // namespace

bool is_free_key(std::string_view key) { return key.find_first_of("/\\@:. ") != kNone; }

Redactor::Redactor(const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    const auto& regex = patterns_.emplace_back(std::make_shared<RE2>(pattern, RE2::Quiet));
    if (!regex->ok()) throw Error("--redact '{}': {}", clip(pattern, 80), regex->error());
  }
  collect_vocabulary(kCommonNames);
  collect_vocabulary(kWordsOfErrors);
  for (const std::string& word : listed_by_tuners("export", "ordinary_words"))
    collect_vocabulary(word);
  add(PrivateKind::kHome, "/root");
}

void Redactor::add(PrivateKind kind, std::string_view value, std::string_view context) {
  if (value.empty() || (kind != PrivateKind::kPattern && is_stand_in(value))) return;
  // Not host names: a target's "host", such as "llvm", and the digits that start an IPv6 address.
  const bool is_no_host = value == "llvm" || value == "c" || value.starts_with("llvm ") ||
                          value.find_first_not_of("0123456789") == kNone;
  if (kind == PrivateKind::kHost && is_no_host) return;
  if (is_ip_address(value) && kind != PrivateKind::kPattern) {
    if (value == "127.0.0.1" || value == "0.0.0.0" || value == "::1") return;
    kind = PrivateKind::kAddress;
  }
  const auto [entry, is_new] =
      values_.try_emplace(in_lower_case(value), Value{{kind, std::string(value)}});
  // A password in a URL also matches as the user of an e-mail address; the password wins.
  const PrivateKind before = entry->second.kind;
  if (kind == PrivateKind::kPattern || before == PrivateKind::kFolder ||
      (kind == PrivateKind::kToken && before == PrivateKind::kUser))
    entry->second.kind = kind;
  const bool has_new_context = !context.empty() && entry->second.contexts.size() < kMostContexts &&
                               entry->second.contexts.emplace(context).second;
  is_indexed_ = is_indexed_ && !is_new && !has_new_context && entry->second.kind == before;
}

void Redactor::add_host(std::string_view name, std::string_view context) {
  add(PrivateKind::kHost, name, context);
  if (!is_ip_address(name) && contains(name, "."))
    add(PrivateKind::kHost, name.substr(0, name.find('.')));
}

void Redactor::collect_host(const Json& host) {
  add_host(text_member(host, "name"));
  const std::string user = text_member(host, "user");
  add(PrivateKind::kUser, user, user + "@");
  if (const auto own = values_.find(in_lower_case(user)); own != values_.end()) {
    own->second.is_own_user = true;
    is_indexed_ = false;
  }
  std::string home = text_member(host, "home");
  while (home.ends_with('/')) home.pop_back();
  if (starts_with_any(home, {"/home/", "/Users/"}) &&
      std::count(home.begin(), home.end(), '/') == 2) {
    collect(home);
  } else if (std::count(home.begin(), home.end(), '/') > 1) {
    add(PrivateKind::kHome, home);
  }
}

void Redactor::collect(std::string_view text) {
  // Records repeat their short strings many thousand times.
  if (collected_.size() > kMostShortTexts) collected_.clear();
  if (text.size() < 200 && !collected_.insert(std::hash<std::string_view>()(text)).second) return;
  const auto note = [&](const PrivateMatch& seen) { add(seen.kind, seen.value, seen.context); };
  find_private_shapes(text, note);
  static const RE2 colour(R"((?:\x1b|\\(?:x1b|u001b|033))\[[\d;]*[mK])", RE2::Latin1);
  if (std::string plain(text); RE2::GlobalReplace(&plain, colour, "") > 0)
    find_private_shapes(plain, note);
  const re2::StringPiece whole(text.data(), text.size());
  for (const std::shared_ptr<RE2>& pattern : patterns_) {
    re2::StringPiece match;
    for (std::size_t from = 0; from < whole.size() && pattern->Match(whole, from, whole.size(),
                                                                     RE2::UNANCHORED, &match, 1);
         from = match.data() - whole.data() + std::max<std::size_t>(match.size(), 1))
      add(PrivateKind::kPattern, {match.data(), match.size()});
  }
}

void Redactor::collect_member(const std::string& key, const Json& value) {
  if (is_free_key(key)) collect(key);
  if (key == "host" && value.contains("user")) collect_host(value);
  if (key == "host" && value.contains("kernel")) add_host(text_member(value, "name"));
  const auto note = [&](const PrivateMatch& seen) { add(seen.kind, seen.value, seen.context); };
  if (key == "directory") find_own_folders(plain_text(value), note);
  if (key == "command" && value.is_array()) {
    std::string line;
    for (const Json& each : value) {
      const fs::path word = plain_text(each);
      if (word.extension() == ".py") find_own_folders(word.parent_path().native(), note);
      line += word.native() + " ";
    }
    collect(line);
  }
  if (!value.is_string()) return;
  const std::string text = value;
  if (key == "host" || key == "tracker_host") add_host(text);
  if (key == "address") add_host(text.substr(0, text.rfind(':')), text);
  if (names_code(key) && !contains(text, " ") && code_names_.insert(in_lower_case(text)).second)
    is_indexed_ = false;
}

void Redactor::collect_record(const Json& record) {
  if (record.is_string()) collect(record.get_ref<const std::string&>());
  if (!record.is_structured()) return;
  for (const auto& entry : record.items()) {
    const std::string& key = entry.key();
    if (is_structural(key)) continue;
    collect_member(key, entry.value());
    // A version of four numbers has the shape of an address.
    const bool is_version = key.ends_with("version") && is_ip_address(plain_text(entry.value()));
    if (!is_version && key != "packages") collect_record(entry.value());
  }
}

// Skips quoted strings that contain spaces: they are prose, where a name can safely be replaced.
void Redactor::collect_code(std::string_view code) {
  for (const std::string_view line : split_lines(code)) {
    bool is_quoted = false;
    for (std::size_t start = 0; start < line.size(); is_quoted = !is_quoted) {
      const std::string_view part = line.substr(start, line.find('"', start) - start);
      if (!is_quoted || !contains(part, " ")) collect_vocabulary(part);
      start += part.size() + 1;
    }
  }
}

void Redactor::collect_vocabulary(std::string_view code) {
  is_indexed_ = false;
  for (std::size_t start = 0, end = 0; start < code.size(); start = end + 1) {
    for (end = start; end < code.size() && is_letter_or_digit(code[end]);) ++end;
    const bool is_in_path =
        (start > 0 && code[start - 1] == '/') || (end < code.size() && code[end] == '/');
    if (end - start < kShortestInsideWords * 2 && !is_in_path)
      vocabulary_.insert(in_lower_case(code.substr(start, end - start)));
  }
}

void Redactor::add_literal(std::string_view text, Value& value, bool only_in_paths) {
  const std::string folded = in_lower_case(text);
  std::uint32_t node = 0;
  for (const char byte : folded) {
    const auto [edge, is_new] = edges_.try_emplace(
        std::uint64_t{node} << 8 | static_cast<unsigned char>(byte), nodes_.size());
    if (is_new) nodes_.emplace_back();
    node = edge->second;
  }
  // The value is normally its last occurrence in the context, as in "/home/home" or "/Users/user".
  const std::string own = in_lower_case(value.value);
  const bool is_first = value.kind == PrivateKind::kUser && folded.starts_with(own + "@");
  nodes_[node] = {&value, is_first ? 0 : folded.rfind(own), folded.size(), only_in_paths};
}

bool Redactor::is_ordinary(const std::string& folded, PrivateKind kind) const {
  const bool is_secret = (kind == PrivateKind::kSerial || kind == PrivateKind::kToken) &&
                         folded.size() >= kShortestInsideWords &&
                         folded.find_first_of("0123456789") != kNone;
  if (kind == PrivateKind::kPattern || is_secret) return false;
  const auto is_part = [&](const std::string& name) {
    const std::size_t start = name.find(folded);
    return start != kNone && starts_word(name, start) && starts_word(name, start + folded.size());
  };
  return folded.size() < kShortestName || vocabulary_.contains(folded) ||
         (folded.find_first_not_of("0123456789") == kNone && folded.size() < 6) ||
         std::any_of(code_names_.begin(), code_names_.end(), is_part);
}

void Redactor::index_contexts(Value& value) {
  for (const std::string& context : value.contexts) {
    // A context such as "user@host" holds two values, so each is indexed with only its own side.
    const std::size_t at = context.find('@');
    if (at == std::string::npos || value.kind == PrivateKind::kToken) {
      add_literal(context, value);
    } else if (context.starts_with("://" + value.value + ":")) {
      add_literal("://" + value.value + ":", value);
    } else {
      add_literal(value.kind == PrivateKind::kUser ? value.value + "@" : "@" + value.value, value);
    }
  }
}

void Redactor::index() {
  if (std::exchange(is_indexed_, true)) return;
  edges_.clear();
  nodes_.assign(1, {});
  for (auto& [folded, value] : values_) {
    value.is_ordinary = is_ordinary(folded, value.kind);
    if (!value.is_ordinary) {
      add_literal(value.value, value);
    } else if (value.kind != PrivateKind::kFolder) {
      index_contexts(value);
      if (value.is_own_user && !names_nobody(folded)) add_literal(value.value, value, true);
    }
  }
}

// Whether a literal that the text has at `start` is the value, and not a part of something else.
bool Redactor::stands_alone(const Literal& literal, std::string_view text, std::size_t start,
                            bool at_edges) {
  const PrivateKind kind = literal.value->kind;
  const std::size_t end = start + literal.size;
  if (kind == PrivateKind::kFolder) return is_whole_folder(text, start, end);
  if (kind == PrivateKind::kUser && is_word_of_path(text, start, end)) return true;
  if (literal.only_in_paths) return false;
  const bool needs_edges = kind == PrivateKind::kAddress || kind == PrivateKind::kHome ||
                           (kind != PrivateKind::kPattern &&
                            literal.value->value.size() < (at_edges ? kShortestInsideWords : 5));
  const bool ends_word = end == text.size() || !is_letter_or_digit(text[end]) ||
                         !is_letter_or_digit(text[end - 1]) ||
                         (kind == PrivateKind::kHost && is_node_number(text, end));
  const bool is_own_path = kind != PrivateKind::kHome || start == 0 ||
                           !is_word_character(text[start - 1]) ||
                           (start > 1 && text[start - 2] == '\\') || literal.size > 5;
  return !needs_edges || (ends_word && is_own_path && (!at_edges || starts_word(text, start)));
}

// The longest literal that matches at `start`, or null.
const Redactor::Literal* Redactor::literal_at(std::string_view text, std::size_t start,
                                              bool at_edges) const {
  const Literal* found = nullptr;
  std::uint32_t node = 0;
  for (std::size_t end = start; end < text.size();) {
    const auto edge =
        edges_.find(std::uint64_t{node} << 8 | static_cast<unsigned char>(lower(text[end++])));
    if (edge == edges_.end()) break;
    const Literal& literal = nodes_[node = edge->second];
    if (literal.value != nullptr && stands_alone(literal, text, start, at_edges)) found = &literal;
  }
  return found;
}

// Each is a valid name or address of its kind, so that code and messages still read the same.
const std::string& Redactor::stand_in_for(Value& value) {
  if (!value.stand_in.empty()) return value.stand_in;
  used_.push_back(&value);
  const int number = ++counts_[value.kind == PrivateKind::kHome ? PrivateKind::kUser : value.kind];
  constexpr std::array<std::string_view, 8> kStems = {"/home/user", "user",  "host",     "",
                                                      "serial",     "token", "redacted", "folder"};
  if (value.kind != PrivateKind::kAddress)
    return value.stand_in =
               fmt::format("{}{}", kStems.at(static_cast<std::size_t>(value.kind)), number);
  if (contains(value.value, ":")) return value.stand_in = fmt::format("2001:db8::{:x}", number);
  return value.stand_in =
             fmt::format("{}.{}.{}", value.value.starts_with("127.") ? "127.255" : "198.18",
                         number / 256 % 256, number % 256);
}

std::string Redactor::clean(std::string_view text) {
  index();
  std::string result;
  std::size_t copied = 0;
  for (std::size_t start = 0; start < text.size(); ++start) {
    const Literal* literal = literal_at(text, start, true);
    if (literal == nullptr || start + literal->start < copied) continue;
    result += text.substr(copied, start + literal->start - copied);
    result += stand_in_for(*literal->value);
    copied = start + literal->start + literal->value->value.size();
    start = copied - 1;
  }
  return result.append(text.substr(copied));
}

void Redactor::clean_member(const std::string& key, Json& value) {
  if (is_structural(key)) return;
  if (value.is_object() &&
      std::any_of(value.items().begin(), value.items().end(),
                  [](const auto& entry) { return is_free_key(entry.key()); })) {
    Json renamed = Json::object();
    for (const auto& entry : value.items())
      renamed[is_free_key(entry.key()) ? clean(entry.key()) : entry.key()] = entry.value();
    value = std::move(renamed);
  }
  if (value.is_structured()) {
    const bool is_host = key == "host" && value.contains("kernel");
    for (const auto& entry : value.items())
      clean_member(is_host && entry.key() == "name" ? "host" : entry.key(), entry.value());
  }
  if (!value.is_string()) return;
  const auto known = key == "host" || key == "user" || key == "tracker_host"
                         ? values_.find(in_lower_case(plain_text(value)))
                         : values_.end();
  value = known != values_.end() ? stand_in_for(known->second)
                                 : clean(value.get_ref<const std::string&>());
}

Json Redactor::clean_record(Json record) {
  clean_member("", record);
  return record;
}

std::vector<Redactor::Replacement> Redactor::found_in(std::string_view text) {
  index();
  std::set<const Value*> seen;
  std::vector<Replacement> found;
  for (std::size_t start = 0; start < text.size(); ++start) {
    const Literal* literal = literal_at(text, start, false);
    if (literal != nullptr && seen.insert(literal->value).second) found.push_back(*literal->value);
  }
  return found;
}

std::string note_on_ordinary_word(std::string_view word) {
  return fmt::format(
      "'{}' is short or an ordinary word too, so it is replaced only where it is plainly a name; "
      "--redact replaces it everywhere.",
      word);
}

std::vector<Redactor::Replacement> Redactor::replacements() const {
  std::vector<Replacement> made;
  made.reserve(used_.size());
  for (const Value* value : used_) made.push_back(*value);
  return made;
}

std::vector<std::string> Redactor::ordinary_words() const {
  std::vector<std::string> words;
  for (const Value* value : used_) {
    if (value->is_ordinary && !names_nobody(value->value)) words.push_back(value->value);
  }
  return words;
}

}  // namespace tvtriage
