#pragma once

#include "bundle/salvage.h"
#include "bundle/tuner.h"
#include "export/export.h"
#include "export/plain_records.h"
#include "export/selection.h"

namespace tvtriage {

// Decides which of a bundle's files go into its zip, and keeps a list of what does not.
class ZipContents {
 public:
  // A file of the input bundle that is to go into the zip.
  struct Item {
    Files* owner;
    std::string name;
    std::string member;
    FileRole role = FileRole::kOther;
    bool is_binary = false;
    int priority = 0;  // the lowest is dropped first if the zip is too large

    std::uint64_t size() const { return owner->at(name).size; }
  };

  ZipContents(const Bundle& bundle, const Triage& triage, const ExportOptions& options,
              Diagnoser& diagnoser);

  // Of the candidates, only those that are not among the `plain_records`.
  const Records& records() const { return records_; }
  const PlainRecords& plain_records() const { return plain_; }
  const std::vector<std::int64_t>& examples() const { return selection_.examples; }
  std::vector<std::string> left_out() const;
  // Whether this user sealed the candidate, in which case it is resealed after redaction.
  bool is_own(std::int64_t candidate) const { return own_.contains(candidate); }

  std::vector<Item> items();
  const FileRoles& roles_of(const Run& /*run*/) const { return default_tuner().roles; }
  const FileRoles& roles_of(const Task& task) const { return tvtriage::roles_of(task); }
  const FileRoles& roles_of(const Candidate& candidate) const;
  // `file` is named `name` in a record with these `roles`.
  bool is_binary(const FileRoles& roles, const std::string& name, const FileRef& file);
  // The text or decompressed bytes to scan for tensors and private values.
  std::string content_of(const Item& item) const;
  // Drops about enough files to bring a zip of `size` under --max-size. Throws Error if none is
  // left.
  void shrink(std::uint64_t size);

 private:
  void drop_files(Candidate& candidate) const;
  bool has_only_own_logs(const Run& run) const;
  void choose_runs();
  PlainRecords split_candidates(const Triage& triage, Diagnoser& diagnoser);
  void choose_records(std::int64_t candidates);
  int priority_of(const Candidate& candidate, const Item& item) const;
  void leave_out(std::string what) { left_out_.push_back(std::move(what)); }
  void remove(const std::vector<Item>& chosen, std::string_view why);
  void withhold_rebuilt_binaries();
  void withhold();
  bool strip_others(std::uint64_t excess);

  const Bundle& bundle_;
  const ExportOptions& options_;
  Selection selection_;
  Records records_;
  PlainRecords plain_;
  std::uint64_t room_for_plain_;
  std::set<std::int64_t> own_;
  std::vector<std::string> left_out_;
  std::map<std::int64_t, const FileRoles*> roles_of_task_;
  std::map<std::pair<std::string, FileRole>, bool> is_binary_;  // by SHA-256
};

}  // namespace tvtriage
