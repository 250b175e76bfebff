#include "export/private_shapes.h"

#include <arpa/inet.h>
#include <re2/re2.h>
#include <re2/set.h>

#include <array>
#include <map>
#include <numeric>

#include "base/scanning.h"
#include "base/text.h"
#include "base/toml_file.h"
#include "bundle/tuner.h"
#include "export/private_checks.h"
#include "export/private_folders.h"
#include "triage/matching/regex.h"

namespace tvtriage {
namespace {

constexpr std::size_t kSurroundings = 48;

using Found = std::function<void(const PrivateMatch&)>;

struct Shape {
  PrivateKind kind = PrivateKind::kUser;
  bool is_list = false;
  Regex regex;  // its first group is the value
  Regex unless;
  Regex unless_before;
  Regex unless_after;
  PrivateCheck check = nullptr;

  bool admits(const ValueInText& match) const {
    return !(unless && unless.found_in(match.value)) &&
           !(unless_before && unless_before.found_in(match.before)) &&
           !(unless_after && unless_after.found_in(match.after)) &&
           (check == nullptr || check(match));
  }
};

class ShapeReader : TomlReader {
 public:
  explicit ShapeReader(const EmbeddedFile& file)
      : TomlReader(file.name), file_(parse_toml(file.text, file.name)) {}

  std::vector<Shape> shapes() const {
    std::vector<Shape> all;
    for (const toml::node& node : list(file_, "pattern")) all.push_back(shape_of(as_table(node)));
    return all;
  }

 private:
  Shape shape_of(const toml::table& pattern) const {
    using enum PrivateKind;
    static const std::map<std::string, PrivateKind> kinds = {
        {"user", kUser},       {"folders", kFolder}, {"host", kHost},  {"hosts", kHost},
        {"address", kAddress}, {"serial", kSerial},  {"token", kToken}};
    allow_only(pattern,
               {"kind", "regex", "unless", "unless_before", "unless_after", "check", "examples"});
    const std::string kind = text(required(pattern, "kind"));
    Shape shape{kinds.at(kind),
                kind == "hosts",
                regex_at(pattern, "regex"),
                regex_at(pattern, "unless"),
                regex_at(pattern, "unless_before"),
                regex_at(pattern, "unless_after")};
    if (const toml::node* check = pattern.get("check")) {
      shape.check = private_check_named(text(*check));
      if (shape.check == nullptr) fail(*check, "no check has this name");
    }
    return shape;
  }

  Regex regex_at(const toml::table& pattern, const char* key) const {
    std::string source = pattern.contains(key) ? text(*pattern.get(key)) : "";
    for (std::string before; before != source;) {
      before = source;
      for (const auto& [name, macro] : table(file_, "macros")) {
        const std::string use = fmt::format("{{{}}}", name.str());
        if (const std::size_t at = source.find(use); at != kNone)
          source.replace(at, use.size(), "(?:" + text(macro) + ")");
      }
    }
    return Regex(source);
  }

  toml::table file_;
};

// Finds in one pass which of the shapes a text has at all.
class Shapes {
 public:
  Shapes()
      : all_(ShapeReader(private_patterns_file().front()).shapes()),
        set_(options(), RE2::UNANCHORED) {
    for (const Shape& shape : all_) {
      if (std::string error; set_.Add(shape.regex.source(), &error) < 0)
        throw Error("private_patterns.toml: {}", error);
    }
    set_.Compile();
  }

  std::vector<const Shape*> present_in(std::string_view text) const {
    std::vector<int> indices;
    RE2::Set::ErrorInfo error{};
    if (!set_.Match(text, &indices, &error) && error.kind != RE2::Set::kNoError) {
      indices.resize(all_.size());
      std::iota(indices.begin(), indices.end(), 0);
    }
    std::sort(indices.begin(), indices.end());
    std::vector<const Shape*> present;
    present.reserve(indices.size());
    for (const int index : indices) present.push_back(&all_[index]);
    return present;
  }

 private:
  static RE2::Options options() {
    RE2::Options options(RE2::Latin1);
    options.set_max_mem(std::int64_t{32} << 20);
    options.set_log_errors(false);
    return options;
  }

  std::vector<Shape> all_;
  RE2::Set set_;
};

bool is_tuners_site(std::string_view host) {
  static const std::vector<std::string> sites = listed_by_tuners("export", "public_sites");
  return std::any_of(sites.begin(), sites.end(), [&](const std::string& site) {
    return fmt::format(".{}", host).ends_with("." + site);
  });
}

// "gpu[01-04],.lab.example" gives "gpu" and "lab.example".
void find_hosts_in_list(const PrivateMatch& list, const Found& found) {
  static const Regex host(R"((?:^|[,+])[*.]*([A-Za-z][\w.-]*))");
  re2::StringPiece rest = list.value;
  for (re2::StringPiece name; RE2::FindAndConsume(&rest, host.compiled(), &name);) {
    const std::size_t end = name.data() + name.size() - list.context.data();
    found({PrivateKind::kHost, {name.data(), name.size()}, list.context.substr(0, end)});
  }
}

void report(const Shape& shape, const PrivateMatch& match, const Found& found) {
  if (shape.kind == PrivateKind::kFolder) return find_private_folders(match.value, found);
  if (shape.is_list) return find_hosts_in_list(match, found);
  if (shape.kind != PrivateKind::kHost || !is_tuners_site(match.value)) found(match);
}

}  // namespace

std::string_view name_of(PrivateKind kind) {
  constexpr std::array<std::string_view, 8> kKinds = {"home folder",    "user name",  "host name",
                                                      "IP address",     "serial",     "token",
                                                      "--redact match", "folder name"};
  return kKinds.at(static_cast<std::size_t>(kind));
}

bool is_ip_address(std::string_view text) {
  in6_addr room{};
  return ::inet_pton(contains(text, ":") ? AF_INET6 : AF_INET, std::string(text).c_str(), &room) ==
         1;
}

void find_private_shapes(std::string_view text, const Found& found) {
  static const Shapes shapes;
  for (const Shape* shape : shapes.present_in(text)) {
    std::array<re2::StringPiece, 2> groups;
    for (std::size_t from = 0; shape->regex.compiled().Match(text, from, text.size(),
                                                             RE2::UNANCHORED, groups.data(), 2);) {
      const std::string_view value(groups[1].data(), groups[1].size());
      const std::size_t start = value.data() - text.data();
      const std::size_t lead = std::min(start, kSurroundings);
      from = start + value.size();
      if (shape->admits({text.substr(start - lead, lead), value, text.substr(from, kSurroundings)}))
        report(*shape, {shape->kind, value, {groups[0].data(), groups[0].size()}}, found);
    }
  }
}

}  // namespace tvtriage
