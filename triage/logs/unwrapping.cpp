#include "triage/logs/unwrapping.h"

#include <map>

#include "base/text.h"
#include "triage/logs/line_reader.h"
#include "triage/logs/log_format.h"
#include "triage/matching/facts.h"

namespace tvtriage {
namespace {

// Counts lines by the pattern that matched and how many facts it gave. A tuner's own line has no
// pattern, and goes by its hash.
using Recognised = std::map<std::pair<const Pattern*, std::uint64_t>, int>;

void add_tuner_lines(std::string_view text, const KeywordFinder& finder, Recognised& recognised) {
  for (FoundKeywords found = finder.find_format_keyword(text, 0); found.format != nullptr;
       found = finder.find_format_keyword(text, found.end)) {
    if (const auto hash = found.format->recognise(text, found)) recognised[{nullptr, *hash}] = 1;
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
      ++recognised[{hit.pattern, facts.size()}];
    }
  }
  return recognised;
}

}  // namespace

Wrapping choose_wrapping(std::string_view sample, const Catalogue& catalogue,
                         const KeywordFinder& finder) {
  const std::vector<Wrapping> ways = possible_wrappings(sample);
  if (ways.empty()) return {};
  Recognised unjoined = recognised_in(sample, {}, catalogue, finder);
  Wrapping best;
  std::size_t most_mended = 0;
  for (const Wrapping& way : ways) {
    std::size_t mended = 0;
    for (const auto& [what, count] : recognised_in(sample, way, catalogue, finder))
      mended += count > unjoined[what] ? 1 : 0;
    if (mended > most_mended || (way.evident && best.width == 0)) {
      best = way;
      most_mended = mended;
    }
  }
  return best;
}

}  // namespace tvtriage
