#include "triage/device_logs/line_writer.h"

#include <algorithm>

#include "bundle/log_lines.h"

namespace tvtriage {
namespace {

constexpr std::size_t kKeptAtEachEnd = 64 * kKiB;
constexpr std::size_t kOpenFiles = 128;

}  // namespace

void LineWriter::add(Bundle& bundle, const std::string& source, std::int64_t candidate,
                     std::string_view prefix, std::string_view line) {
  const auto [file, is_new] = open_.try_emplace({candidate, source});
  std::string& text = file->second.text;
  if (is_new) {
    std::vector<bool>& written = written_[source];
    written.resize(std::max<std::size_t>(written.size(), candidate + 1));
    Change& change = changes_.emplace_back(Change{candidate, source});
    const Files files = written[candidate] ? bundle.message_files(candidate) : Files();
    if (const auto stored = files.find(log_file_name(source)); stored != files.end())
      text = bundle.read(*(change.before = stored->second));
    written[candidate] = true;
  }
  ((text += prefix) += line) += '\n';
  if (text.size() > 3 * kKeptAtEachEnd) {
    const std::size_t from = text.rfind('\n', kKeptAtEachEnd) + 1;
    text.replace(from, text.find('\n', text.size() - kKeptAtEachEnd) - from, "[lines left out]");
  }
  file->second.last_use = ++lines_added_;
  if (open_.size() <= kOpenFiles) return;
  write(bundle, std::min_element(open_.begin(), open_.end(), [](const auto& a, const auto& b) {
          return a.second.last_use < b.second.last_use;
        }));
}

void LineWriter::write(Bundle& bundle, OpenFiles::iterator file) {
  const auto& [candidate, source] = file->first;
  const auto similar = first_.find(source);
  const FileRef stored =
      bundle.put_file(file->second.text, similar == first_.end() ? nullptr : &similar->second);
  bundle.set_file(candidate, log_file_name(source), stored);
  first_.emplace(source, stored);
  open_.erase(file);
}

LineWriter::Changes LineWriter::flush(Bundle& bundle) {
  while (!open_.empty()) write(bundle, open_.begin());
  return std::exchange(changes_, {});
}

void LineWriter::undo(Bundle& bundle, const Changes& changes) {
  for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
    if (change->before) {
      bundle.set_file(change->candidate, log_file_name(change->source), *change->before);
    } else {
      bundle.remove_file(change->candidate, log_file_name(change->source));
    }
  }
}

}  // namespace tvtriage
