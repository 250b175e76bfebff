#pragma once

#include "export/selection.h"

namespace tvtriage {

// The records of the candidates that keep no files in an export. There may be millions, so they are
// copied as text and never held in memory.
class PlainRecords {
 public:
  using Visitor = std::function<void(std::int64_t number, Outcome outcome, std::string_view json)>;

  // They are all the candidates up to `last`, but for those in `others`.
  PlainRecords(const Bundle& bundle, const Selection& selection, std::set<std::int64_t> others,
               std::int64_t last, std::int64_t count);

  // As they go into the zip, before redaction.
  void for_each(const Visitor& visit) const { for_each_between(1, last_, thinning_, visit); }

  // Leaves out what it must for them to take about `bytes` in the zip: first moments and launch
  // details, then all but the outcomes of the later candidates.
  void fit_into(std::uint64_t bytes);
  // An estimate.
  std::uint64_t packed_size() const { return packed_size_; }
  // Empty if they are whole.
  std::string what_is_left_out() const;

 private:
  void for_each_between(std::int64_t first, std::int64_t last, Thinning least,
                        const Visitor& visit) const;
  Outcome rewrite(std::int64_t number, std::string_view record, Thinning thinning,
                  std::string& text) const;
  double packed_bytes_each(Thinning thinning) const;

  const Bundle& bundle_;
  const Selection& selection_;
  std::set<std::int64_t> others_;
  std::int64_t last_;
  std::int64_t count_;
  Thinning thinning_ = Thinning::kWhole;
  std::int64_t last_with_decisions_;
  std::uint64_t packed_size_ = 0;
};

}  // namespace tvtriage
