#include "export/plain_records.h"

#include <zlib.h>

#include <cmath>

#include "base/json_text.h"
#include "base/text.h"
#include "triage/inspection/kernel_resources.h"

namespace tvtriage {
namespace {

bool is_kept(std::string_view key, Thinning thinning) {
  constexpr std::array<std::string_view, 9> kOfOutcome = {
      "number", "task", "batch", "outcome", "step", "device", "worker", "origin", "like"};
  if (thinning == Thinning::kWhole) return true;
  return std::find(kOfOutcome.begin(), kOfOutcome.end(), key) != kOfOutcome.end() ||
         (thinning == Thinning::kWithoutMoments && (key == "decisions" || key == "measures"));
}

// Up, so that no candidate overtakes its task's best, whose record stays whole.
std::string rounded_mean(std::string_view run_seconds) {
  const Json times = parse_json(run_seconds);
  const auto is_number = [](const Json& each) { return each.is_number(); };
  const bool are_times = times.is_array() && std::all_of(times.begin(), times.end(), is_number);
  const double seconds = are_times ? mean(times) : 0;
  if (!std::isnormal(seconds) || seconds < 0) return "[]";
  const double unit = std::pow(10, std::floor(std::log10(seconds)) - 2);
  return fmt::format("[{:.3g}]", (std::floor(seconds / unit) + 1) * unit);
}

bool has_current_resources(std::string_view record) {
  static const std::string start = fmt::format(R"("measures":{{"reader":{})", kResourcesVersion);
  return contains(record, start) || contains(record, R"("thinned":)");
}

}  // namespace

PlainRecords::PlainRecords(const Bundle& bundle, const Selection& selection,
                           std::set<std::int64_t> others, std::int64_t last, std::int64_t count)
    : bundle_(bundle),
      selection_(selection),
      others_(std::move(others)),
      last_(last),
      count_(count),
      last_with_decisions_(last) {}

Outcome PlainRecords::rewrite(std::int64_t number, std::string_view record, Thinning thinning,
                              std::string& text) const {
  Outcome outcome = Outcome::kUnfinished;
  const auto example = selection_.alike.find(number);
  const auto add = [&](std::string_view key, std::string_view value) {
    ((((text += text.empty() ? '{' : ',') += '"') += key) += "\":") += value;
  };
  text.clear();
  json_text::for_each_member(record, [&](std::string_view key, std::string_view value) {
    if (key == "outcome") outcome = outcome_named(value.substr(1, value.size() - 2));
    if (key == "thinned") {
      if (value == "2") thinning = Thinning::kOutcomeOnly;
      thinning = std::max(thinning, Thinning::kWithoutMoments);
    } else if (key == "run_seconds" && thinning == Thinning::kWithoutMoments) {
      add(key, rounded_mean(value));
    } else if (is_kept(key, thinning) && key != "seal" &&
               (key != "like" || example == selection_.alike.end())) {
      add(key, value);
    }
  });
  if (example != selection_.alike.end()) add("like", std::to_string(example->second));
  if (thinning == Thinning::kWhole) {
    add("seal", R"("")");
  } else {
    add("thinned", std::to_string(static_cast<int>(thinning)));
  }
  text += '}';
  return outcome;
}

void PlainRecords::for_each_between(std::int64_t first, std::int64_t last, Thinning least,
                                    const Visitor& visit) const {
  std::string text;
  bundle_.for_each_record(first, last, [&](std::int64_t number, std::string_view record) {
    if (others_.contains(number)) return;
    std::string measured;
    // Triage of the zip cannot read these from the files.
    if (!has_current_resources(record)) {
      Candidate candidate = bundle_.candidate(number);
      if (candidate.outcome != Outcome::kUnfinished)
        candidate.kernel_resources =
            measure_resources(bundle_, bundle_.task(candidate.task), candidate);
      record = measured = dump_json(candidate);
    }
    const Outcome outcome = rewrite(
        number, record, number > last_with_decisions_ ? Thinning::kOutcomeOnly : least, text);
    visit(number, outcome, text);
  });
}

// From stretches throughout the run, since its tasks differ.
double PlainRecords::packed_bytes_each(Thinning thinning) const {
  constexpr std::int64_t kStretches = 8;
  constexpr std::int64_t kStretch = 500;
  std::string sample;
  double count = 0;
  for (std::int64_t first = 1; first <= last_; first += std::max(kStretch, last_ / kStretches)) {
    for_each_between(first, std::min(last_, first + kStretch - 1), thinning,
                     [&](std::int64_t, Outcome, std::string_view json) {
                       sample += json;
                       ++count;
                     });
  }
  std::vector<Bytef> packed(::compressBound(sample.size()));
  uLongf size = packed.size();
  ::compress(packed.data(), &size, reinterpret_cast<const Bytef*>(sample.data()), sample.size());
  return count == 0 ? 0 : static_cast<double>(size) / count;
}

void PlainRecords::fit_into(std::uint64_t bytes) {
  last_with_decisions_ = last_;
  const auto size_when = [&](Thinning thinning) {
    return packed_bytes_each(thinning) * static_cast<double>(count_);
  };
  const auto room = static_cast<double>(bytes);
  double size = size_when(thinning_ = Thinning::kWhole);
  if (size > room) size = size_when(thinning_ = Thinning::kWithoutMoments);
  if (size > room) {
    const double least = size_when(Thinning::kOutcomeOnly);
    const double share = least < room ? (room - least) / (size - least) : 0;
    last_with_decisions_ = static_cast<std::int64_t>(share * static_cast<double>(last_));
    size = std::max(least, room);
  }
  packed_size_ = static_cast<std::uint64_t>(size);
}

std::string PlainRecords::what_is_left_out() const {
  if (thinning_ == Thinning::kWhole) return "";
  return "the moments, step times and launches of the other candidates" +
         (last_with_decisions_ == last_
              ? ""
              : fmt::format(", and after candidate {} their decisions and run times",
                            last_with_decisions_));
}

}  // namespace tvtriage
