#include "capture/event_files.h"

#include "base/text.h"
#include "capture/bad_event.h"

namespace tvtriage {
namespace {

// Artifacts of one task differ in name.
std::string kind_of_file(const std::string& name) {
  return name.starts_with(file_name::kArtifactFolder) ? "artifact" : name;
}

// The server's comes first, where the client's lacks its message.
std::string with_servers_error(std::string_view servers, std::string clients) {
  const std::vector<std::string_view> lines = split_lines(trim(servers));
  // Its paths are the session's own, so a client that has the last line has the message.
  std::string_view last = lines.empty() ? "" : lines.back();
  if (const std::size_t colon = last.find(": "); colon != std::string_view::npos)
    last.remove_prefix(colon + 2);
  if (contains(clients, last)) return clients;
  return fmt::format(
      "{}\n\nThe above exception was the direct cause of the following exception:\n\n{}",
      trim(servers), clients);
}

}  // namespace

std::string artifact_hash(const Candidate& candidate) {
  const std::optional<std::string> name = artifact_of(candidate);
  return name ? candidate.files.at(*name).sha256 : "";
}

std::string EventFiles::content_of(const Json& entry) {
  if (entry.is_string()) return entry.get<std::string>();
  if (!entry.contains("path")) throw BadEvent("a file has neither text nor a path");
  const fs::path path = spool_.attachment(text_member(entry, "path"));
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored))
    throw BadEvent("No such file in files/: '{}'", clip(path.filename().native(), 60));
  used_attachments_.push_back(path);
  return from_event([&] { return read_file(path, kMaxFileSize); });
}

void EventFiles::store(const Json& event, std::int64_t task, Files& files,
                       std::string_view servers_error) {
  Files& first = examples_[task];
  for (const auto& entry : member(event, "files").items()) {
    if (!is_safe_file_name(entry.key())) throw BadEvent("a file's name leaves its folder");
    std::string bytes = content_of(entry.value());
    if (entry.key() == file_name::kError) bytes = with_servers_error(servers_error, bytes);
    const std::string kind = kind_of_file(entry.key());
    const auto similar = first.find(kind);
    const FileRef file =
        bundle_.put_file(bytes, similar == first.end() ? nullptr : &similar->second);
    files[entry.key()] = file;
    first.emplace(kind, file);
  }
}

std::string EventFiles::error_in(const Json& event) {
  return content_of(member(member(event, "files"), file_name::kError));
}

void EventFiles::store(const Json& event, Task& task) { store(event, 0, task.files, ""); }

void EventFiles::store(const Json& event, Candidate& candidate) {
  const auto servers = candidate.step == Step::kLoad ? load_errors_.find(artifact_hash(candidate))
                                                     : load_errors_.end();
  store(event, candidate.task, candidate.files,
        servers == load_errors_.end() ? std::string_view() : servers->second);
}

void EventFiles::note_load_error(const Json& event) {
  constexpr std::size_t kMaxKept = 256;
  if (load_errors_.size() >= kMaxKept) load_errors_.clear();
  load_errors_[text_member(event, "sha256")] = error_in(event);
}

void EventFiles::remove_attachments() {
  std::error_code ignored;
  for (const fs::path& path : std::exchange(used_attachments_, {})) fs::remove(path, ignored);
}

}  // namespace tvtriage
