#include "report/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::size_t kWidth = 100;
constexpr std::size_t kTextColumn = 14;
constexpr int kMaxRanges = 10;

std::string wrapped(std::string_view unsafe, std::size_t indent) {
  const std::string safe = printable_line(unsafe);
  std::string_view text = safe;
  std::string out;
  while (text.size() > kWidth - indent) {
    std::size_t end = text.rfind(' ', kWidth - indent);
    if (end == std::string_view::npos) end = text.find(' ');
    if (end == std::string_view::npos) break;
    out += fmt::format("{}\n{}", text.substr(0, end), std::string(indent, ' '));
    text.remove_prefix(end + 1);
  }
  return fmt::format("{}{}\n", out, text);
}

std::string label_column(std::string_view label) {
  return fmt::format("  {:<{}} ", printable_line(label), kTextColumn - 3);
}

}  // namespace

std::string Style::paint(std::string_view code, std::string_view text) const {
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", code, printable_line(text))
                : printable_line(text);
}

std::string row(std::string_view label, std::string_view text) {
  return text.empty() ? "" : label_column(label) + printable_line(text) + "\n";
}

std::string prose_row(std::string_view label, std::string_view text) {
  return text.empty() ? "" : label_column(label) + wrapped(text, kTextColumn);
}

std::string paragraph(std::string_view text, std::size_t indent) {
  return std::string(indent, ' ') + wrapped(text, indent);
}

std::string number_ranges(const std::vector<std::int64_t>& numbers, std::size_t unlisted) {
  std::string text;
  std::size_t next = 0;
  for (int ranges = 0; next < numbers.size() && ranges < kMaxRanges; ++ranges) {
    const std::int64_t first = numbers[next++];
    while (next < numbers.size() && numbers[next] - 1 == numbers[next - 1]) ++next;
    text += fmt::format("{}{}", text.empty() ? "" : ", ", first);
    if (numbers[next - 1] != first) text += fmt::format("-{}", numbers[next - 1]);
  }
  const std::size_t more = numbers.size() - next + unlisted;
  return more > 0 ? fmt::format("{} and {} more", text, more) : text;
}

std::string duration(double seconds) {
  if (seconds >= 99.95) return fmt::format("{:.0f} s", seconds);
  if (seconds >= 0.9995) return fmt::format("{:.3g} s", seconds);
  if (seconds >= 0.9995e-3) return fmt::format("{:.3g} ms", seconds * 1e3);
  return fmt::format("{:.3g} us", seconds * 1e6);
}

Json number_json(std::optional<double> number) {
  if (!number) return nullptr;
  const bool is_whole = std::abs(*number) < 1e18 && *number == std::trunc(*number);
  return is_whole ? Json(static_cast<std::int64_t>(*number)) : Json(*number);
}

std::string number_text(std::optional<double> number) {
  const Json json = number_json(number);
  if (json.is_null()) return "-";
  return json.is_number_integer() ? with_commas(json.get<std::int64_t>()) : dump_json(json);
}

std::string key_values(const Json& object) {
  std::string text;
  for (const auto& item : object.items()) {
    if (item.value().empty()) continue;
    text +=
        fmt::format("{}{} = {}", text.empty() ? "" : ", ", item.key(), plain_text(item.value()));
  }
  return text;
}

Json new_report() {
  Json report;
  report["schema"] = 1;
  return report;
}

std::string target_text(const Target& target) {
  constexpr std::size_t kMostShown = 6;
  if (target.kind().empty()) return target.empty() ? "" : clip(plain_text(target.json()), 200);
  Json shown = Json::object();
  std::int64_t more = 0;
  for (const auto& each : target.json().items()) {
    const Json& value = each.value();
    const bool is_blank = value.empty() || (value.is_string() && plain_text(value).empty());
    if (is_blank || each.key() == "kind" || each.key() == "host" || each.key() == "keys") continue;
    if (shown.size() < kMostShown) {
      shown[each.key()] = value;
    } else {
      ++more;
    }
  }
  std::string text = target.kind() + (shown.empty() ? "" : ": " + key_values(shown));
  if (more > 0) text += fmt::format(", and {} that --format json shows", counted(more, "more key"));
  const Json& host = member(target.json(), "host");
  if (!host.is_object()) return text;
  return fmt::format("{}; its host is {} {}", text, text_member(host, "kind"),
                     text_member(host, "mtriple"));
}

}  // namespace tvtriage
