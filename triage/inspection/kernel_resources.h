#pragma once

#include <optional>
#include <vector>

#include "bundle/bundle.h"
#include "triage/inspection/artifact.h"
#include "triage/matching/diagnosis.h"

// Reads a candidate's kernels, artifact and messages from its files.
namespace tvtriage {

// Raise this when a parser change alters the figures, so that stored ones are recomputed.
constexpr int kResourcesVersion = 1;

// From its stored source and launches, or from the figures in its record if the source was dropped.
std::vector<Kernel> kernels_of(const Bundle& bundle, const Task& task, const Candidate& candidate);
// Its artifact, or the outline that an export left. Nothing if it has neither, or one that cannot
// be read.
std::optional<Artifact> built_artifact_of(const Bundle& bundle, const Candidate& candidate);
// Gathers a candidate's error, worker output and device log. `files` needs only the message files.
Failure failure_of(const Bundle& bundle, const Task& task, std::optional<Step> step,
                   const ProcessEnd& worker, const Files& files);

// For the record's `measures`: `reader`, the version above; `kernels`, each as [name, static and
// dynamic shared bytes, threads, three grid sizes]; and for a failure `linkage`, which is the same
// for artifacts that would load alike.
Json measure_resources(const Bundle& bundle, const Task& task, const Candidate& candidate);

}  // namespace tvtriage
