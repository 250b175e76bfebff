#include "triage/logs/unwrapping.h"

#include <set>

#include "base/text.h"
#include "triage/logs/line_reader.h"
#include "triage/logs/log_format.h"
#include "triage/matching/facts.h"

namespace tvtriage {
namespace {

// A pattern and how many facts it gave; or, with no pattern, the hash of a tuner's line.
using Recognised = std::set<std::pair<const Pattern*, std::uint64_t>>;

void add_tuner_lines(std::string_view text, const KeywordFinder& finder, Recognised& recognised) {
  for (FoundKeywords found = finder.find_format_keyword(text, 0); found.format != nullptr;
       found = finder.find_format_keyword(text, found.end)) {
    if (const auto hash = found.format->recognise(text, found)) recognised.emplace(nullptr, *hash);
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
      recognised.emplace(hit.pattern, facts.size());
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
