#include "triage/diagnosis/triage_builder.h"

#include <fmt/core.h>

#include <algorithm>

namespace tvtriage {

void TriageBuilder::add_note(std::string note) {
  constexpr std::size_t kMaxNotes = 20;
  if (notes.size() >= kMaxNotes || std::find(notes.begin(), notes.end(), note) != notes.end()) {
    return;
  }
  notes.push_back(std::move(note));
}

Triage TriageBuilder::finish(const Catalogue& catalogue) {
  if (findings.overflowed()) {
    notes.push_back(fmt::format("Past {} findings, the further errors of each cause share one.",
                                FindingCollector::kMaxFindings));
  }
  return {counts, findings.take(catalogue), std::move(notes), incomplete};
}

}  // namespace tvtriage
