#include "capture/event_files.h"

#include "base/text.h"

namespace tvtriage {
namespace {

// Artifacts count as one kind, although their names differ within a task.
std::string kind_of_file(const std::string& name) {
  return name.starts_with(file_name::kArtifactFolder) ? "artifact" : name;
}

// Puts the server's error before the client's, unless the client's already holds its message.
std::string with_servers_error(std::string_view servers, std::string clients) {
  const std::vector<std::string_view> lines = split_lines(trim(servers));
  // Compare only the server's last line. It holds paths unique to the session, so a match is
  // reliable.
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

std::string EventFiles::content_of(const EventFile& file) {
  if (!file.is_in_spool) return file.content;
  const fs::path path = spool_.attachment(file.content);
  used_attachments_.push_back(path);
  try {
    return read_file(path, kMaxFileSize);
  } catch (const Error& error) {
    throw BadEvent("{}", error.what());
  }
}

void EventFiles::store(const Event& event, std::int64_t task, Files& files,
                       std::string_view servers_error) {
  Files& first = compression_bases_[task];
  for (const EventFile& entry : event.files) {
    std::string bytes = content_of(entry);
    if (entry.name == file_name::kError) bytes = with_servers_error(servers_error, bytes);
    const std::string kind = kind_of_file(entry.name);
    const auto similar = first.find(kind);
    const FileRef file =
        bundle_.put_file(bytes, similar == first.end() ? nullptr : &similar->second);
    files[entry.name] = file;
    first.emplace(kind, file);
  }
}

void EventFiles::store(const Event& event, Task& task) { store(event, 0, task.files, ""); }

void EventFiles::store(const Event& event, Candidate& candidate) {
  const auto servers = candidate.step == Step::kLoad ? load_errors_.find(artifact_hash(candidate))
                                                     : load_errors_.end();
  store(event, candidate.task, candidate.files,
        servers == load_errors_.end() ? std::string_view() : servers->second);
}

void EventFiles::note_load_error(const Event& event) {
  constexpr std::size_t kMaxKept = 256;
  if (load_errors_.size() >= kMaxKept) load_errors_.clear();
  load_errors_[event.text] = content_of(*event.error());
}

void EventFiles::remove_attachments() {
  std::error_code ignored;
  for (const fs::path& path : std::exchange(used_attachments_, {})) fs::remove(path, ignored);
}

}  // namespace tvtriage
