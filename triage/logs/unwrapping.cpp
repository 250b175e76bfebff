#include "triage/logs/unwrapping.h"

#include <set>
#include <tuple>

#include "base/text.h"
#include "triage/logs/line_reader.h"
#include "triage/logs/tuner_lines.h"
#include "triage/matching/facts.h"

namespace tvtriage {
namespace {

// A pattern and how many facts it gave; or, with no pattern, a tuner's line and what it said.
using Recognised = std::set<std::tuple<const Pattern*, std::int64_t, int, bool, bool>>;

void add_tuner_lines(std::string_view text, const KeywordFinder& finder, Recognised& recognised) {
  for (FoundKeywords keywords = finder.find_divider(text, 0); keywords.divider;
       keywords = finder.find_divider(text, keywords.end)) {
    if (const std::optional<TunerLine> said = parse_tuner_line(text, keywords)) {
      recognised.emplace(nullptr, said->number, static_cast<int>(said->keyword), said->failed,
                         said->of_auto_scheduler);
    }
  }
}

Recognised recognised_in(std::string_view text, Wrapping wrapping, const Catalogue& catalogue,
                         const KeywordFinder& finder) {
  Recognised recognised;
  const Source source = source_of_memory(text);
  LineReader lines(*source, wrapping);
  std::vector<Hit> hits;
  for (Line line; lines.next(line); hits.clear()) {
    add_tuner_lines(line.text, finder, recognised);
    catalogue.match(trim(line.text), hits);
    for (const Hit& hit : hits) {
      Json facts = Json::object();
      capture_facts(*hit.signature, hit.pattern->regex, hit.line, facts);
      recognised.emplace(hit.pattern, facts.size(), 0, false, false);
    }
  }
  return recognised;
}

}  // namespace

Wrapping choose_wrapping(std::string_view sample, const Catalogue& catalogue,
                         const KeywordFinder& finder) {
  const std::vector<Wrapping> ways = possible_wrappings(sample);
  if (ways.empty()) return {};
  const Recognised unjoined = recognised_in(sample, {}, catalogue, finder);
  Wrapping best;
  std::size_t most_mended = 0;
  for (const Wrapping& way : ways) {
    std::size_t mended = 0;
    for (const auto& each : recognised_in(sample, way, catalogue, finder))
      mended += 1 - unjoined.count(each);
    if (mended > most_mended || (way.evident && best.width == 0)) {
      best = way;
      most_mended = mended;
    }
  }
  return best;
}

}  // namespace tvtriage
