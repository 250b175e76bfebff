#pragma once

#include <string>

#include <vector>
#include "capture/recorder.h"

namespace tvtriage::cli {

// Adds what a killed capture left in its spool, and says so. Any other file is left alone.
void recover_if_killed(const std::string& path);
// Does that first. `input` may be packed in any way that `files_in_input` undoes.
std::vector<Bundle> open_bundles(const std::string& input);
// Throws Error unless there is just one.
Bundle open_bundle(const std::string& input);
// Throws Error if its run goes on. Recover it first.
void require_finished(const Bundle& bundle);

// From now on, opening that bundle gives what is intact of it. Says what is lost. Throws if that is
// everything, or if the damage is in what was salvaged.
void go_on_after(const Damaged& damage);

}  // namespace tvtriage::cli
