#include "report/candidate_parts.h"

#include "base/text.h"
#include "bundle/log_lines.h"
#include "bundle/tuner.h"

namespace tvtriage {

CandidateParts parts_of(const Bundle& bundle, const Candidate& candidate) {
  const auto read = [&](std::string_view name) { return bundle.read(candidate.files, name); };
  const FileRoles& roles = roles_of(bundle.task(candidate.task));
  const auto read_all = [&](FileRole role) {
    std::string text;
    for (const std::string& name : roles.names_with(role, candidate.files)) text += read(name);
    return text;
  };
  CandidateParts parts{read_all(FileRole::kConfig), read_all(FileRole::kDeviceSource), "cpp"};
  if (parts.source.empty()) {
    parts.source = read_all(FileRole::kIr);
    const std::vector<std::string> names = roles.names_with(FileRole::kIr, candidate.files);
    parts.source_language = !names.empty() && names.front().ends_with(".py") ? "python" : "text";
  }
  for (const std::string_view name :
       {file_name::kError, file_name::kStack, file_name::kBuildOutput, file_name::kRunOutput}) {
    const std::string text = read(name);
    if (!trim(text).empty()) parts.error += text + (text.ends_with('\n') ? "" : "\n");
  }
  if (candidate.worker.known()) parts.error += "the worker " + describe(candidate.worker) + "\n";
  for (const std::string& name : names_under(candidate.files, file_name::kLogFolder))
    parts.log += without_foreign_lines(read(name));
  return parts;
}

std::string excerpt(std::string_view text, std::size_t limit, std::string_view wanted) {
  constexpr std::string_view kGap = "[...]\n";
  if (text.size() <= limit) return std::string(text);
  const std::vector<std::string_view> lines = split_lines(text);
  const std::size_t share = (limit - std::min(limit, 2 * kGap.size() + 3)) / 3;
  const auto line_at = [&](std::size_t index) {
    return clip(lines[index], std::max<std::size_t>(share, 5) - 1) + "\n";
  };
  std::string head;
  std::string tail;
  std::size_t first = 0;
  std::size_t last = lines.size();
  while (first < last && head.size() + line_at(first).size() <= share) head += line_at(first++);
  while (first < last && tail.size() + line_at(last - 1).size() <= share)
    tail.insert(0, line_at(--last));
  if (first < last) head += kGap;
  for (std::size_t index = first; index < last && !wanted.empty(); ++index) {
    if (contains(lines[index], wanted))
      return head.append(line_at(index)).append(kGap).append(tail);
  }
  return head + tail;
}

}  // namespace tvtriage
