#include "bundle/manifest.h"

#include "base/error.h"
#include "base/fast_json.h"
#include "base/json_text.h"
#include "base/text.h"
#include "bundle/schema.h"

namespace tvtriage {
namespace {

constexpr std::string_view kNoFiles = R"(,"files":{}})";

class BadManifest : public Error {
 public:
  using Error::Error;
};

// One record to a line: compact, and still fit for grep.
constexpr std::string_view kFirstRecord = "\n  ";
constexpr std::string_view kNextRecord = ",\n  ";

template <typename Record>
std::string manifest_list(const std::vector<Record>& records) {
  std::string text;
  for (const Record& record : records)
    (text += text.empty() ? kFirstRecord : kNextRecord) += dump_json(json_with_files(record));
  return "[" + text + "]";
}

template <typename Record>
Record parse_record(std::string_view text) {
  try {
    const Json json = parse_json(text);
    auto record = json.get<Record>();
    for (const auto& file : member(json, "files").items()) {
      if (!is_safe_file_name(file.key()))
        throw Error("the file name '{}' leaves its folder", clip(file.key(), 80));
      record.files[file.key()] = file.value().template get<FileRef>();
    }
    return record;
  } catch (const Error& error) {
    throw BadManifest("{}", error.what());
  }
}

// Holds little more of the text than the value that is being read.
class JsonStream {
 public:
  explicit JsonStream(const ManifestBytes& read) : read_(read) {}

  bool take(char wanted) {
    skip_space();
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char wanted) {
    if (!take(wanted)) throw BadManifest("invalid JSON at byte {}", total_ - rest_.size() + 1);
  }

  // Valid until the next call.
  std::string_view value() {
    constexpr std::size_t kLongestValue = 64 * kMiB;
    skip_space();
    json_text::Extent extent;
    while ((extent = json_text::value_extent(rest_)).length == std::string_view::npos) {
      if (rest_.size() > kLongestValue) throw BadManifest("a record is over 64 MiB");
      if (!refill()) throw BadManifest("invalid JSON at byte {}", total_ + 1);
    }
    if (extent.depth > kMaxJsonDepth)
      throw BadManifest("JSON nested over {} levels deep", kMaxJsonDepth);
    const std::string_view text = rest_.substr(0, extent.length);
    rest_.remove_prefix(text.size());
    return text;
  }

  // Calls `read_item` for each, up to the bracket `close`.
  void items(char close, const std::function<void()>& read_item) {
    if (take(close)) return;
    do read_item();
    while (take(','));
    expect(close);
  }

 private:
  void skip_space() {
    do rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    while (rest_.empty() && refill());
  }

  bool refill() {
    const std::size_t kept = rest_.size();
    buffer_.erase(0, buffer_.size() - kept);
    buffer_.resize(kept + std::max<std::size_t>(kept, 256 * kKiB));
    const std::size_t count = read_(buffer_.data() + kept, buffer_.size() - kept);
    buffer_.resize(kept + count);
    rest_ = buffer_;
    if (total_ == 0 && rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
    total_ += count;
    return count > 0;
  }

  const ManifestBytes& read_;
  std::string buffer_;
  std::string_view rest_;
  std::uint64_t total_ = 0;
};

class ManifestReader {
 public:
  ManifestReader(const ManifestBytes& read, const std::string& name, Bundle* plain)
      : stream_(read), name_(name), plain_(plain) {}

  std::optional<Records> read() {
    if (!stream_.take('{')) return std::nullopt;
    stream_.items('}', [&] { read_member(); });
    if (!is_ours_) return std::nullopt;
    check_format_version(name_, version_);
    for (const char* key : {"runs", "tasks", "candidates"}) {
      if (!lists_.contains(key)) throw BadManifest("it has no list of {}", key);
    }
    return std::move(records_);
  }

 private:
  Json parsed_value() {
    const std::string_view text = stream_.value();
    try {
      return parse_json(text);
    } catch (const Error& error) {
      throw BadManifest("{}", error.what());
    }
  }

  void read_member() {
    const std::string key = plain_text(parsed_value());
    stream_.expect(':');
    if ((key == "runs" || key == "tasks" || key == "candidates") && stream_.take('[')) {
      // A newer format's records may not parse, so that is said first.
      if (is_ours_ && version_ != 0) check_format_version(name_, version_);
      lists_.insert(key);
      return stream_.items(']', [&] { add_record(key, stream_.value()); });
    }
    const Json value = parsed_value();
    if (key == "format") is_ours_ = value == kFormatName;
    if (key == "version" && value.is_number_integer()) version_ = value;
  }

  void add_record(std::string_view list, std::string_view text) {
    if (list == "runs") return records_.runs.push_back(parse_record<Run>(text));
    if (list == "tasks") return records_.tasks.push_back(parse_record<Task>(text));
    const fast_json::Value json = parser_.parse(text.data(), text.size());
    const auto number = fast_json::as(json["number"], std::int64_t{0});
    const std::string_view outcome = fast_json::text_of(json["outcome"]);
    const bool is_plain = plain_ != nullptr && text.ends_with(kNoFiles) && number > last_number_ &&
                          (outcome == "passed" || outcome == "failed");
    if (is_plain) {
      record_.assign(text.substr(0, text.size() - kNoFiles.size())) += '}';
      plain_->put_record(last_number_ = number, outcome_named(outcome), record_);
      return;
    }
    const Candidate& candidate = records_.candidates.emplace_back(parse_record<Candidate>(text));
    if (candidate.number <= std::exchange(last_number_, candidate.number))
      throw BadManifest("candidate {} is out of order", candidate.number);
  }

  JsonStream stream_;
  const std::string& name_;
  Bundle* plain_;
  simdjson::dom::parser parser_;
  Records records_;
  std::set<std::string> lists_;
  std::string record_;
  bool is_ours_ = false;
  std::int64_t version_ = 0;
  std::int64_t last_number_ = 0;
};

}  // namespace

Records records_with_files(const Bundle& bundle) {
  Records records{bundle.runs()};
  for (const auto& [id, task] : bundle.tasks()) records.tasks.push_back(task);
  for (const std::int64_t number : bundle.candidates_with(""))
    records.candidates.push_back(bundle.candidate(number));
  return records;
}

void write_manifest(const Bundle& bundle, const Records& with_files,
                    const std::function<void(std::string_view)>& write) {
  std::string text = fmt::format(
      "{{\"format\": \"{}\",\n \"version\": {},\n \"runs\": {},\n \"tasks\": {},\n \"candidates\": "
      "[",
      kFormatName, kFormatVersion, manifest_list(with_files.runs), manifest_list(with_files.tasks));
  std::string_view separator = kFirstRecord;
  auto next = with_files.candidates.begin();
  bundle.for_each_record(1, bundle.last_number(),
                         [&](std::int64_t number, std::string_view record) {
                           text += std::exchange(separator, kNextRecord);
                           if (next != with_files.candidates.end() && next->number == number) {
                             text += dump_json(json_with_files(*next++));
                           } else {
                             (text += record.substr(0, record.rfind('}'))) += kNoFiles;
                           }
                           if (text.size() < 256 * kKiB) return;
                           write(text);
                           text.clear();
                         });
  write(text + "]}\n");
}

std::optional<Records> read_manifest(const ManifestBytes& read, const std::string& name,
                                     Bundle* plain) {
  try {
    return ManifestReader(read, name, plain).read();
  } catch (const BadManifest& error) {
    throw Error("{}: damaged: {}: {}", name, kManifest, error.what());
  }
}

}  // namespace tvtriage
