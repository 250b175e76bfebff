#pragma once

#include <string>

#include <vector>
#include "capture/recorder.h"

namespace tvtriage::cli {

// Adds what a killed capture left in its spool, and says so. Any other file is left alone.
void recover_if_killed(const std::string& path);
// The names by which `Bundle::open` takes them. `input` may be packed in any way that
// `files_in_input` undoes.
std::vector<std::string> bundles_in(const std::string& input);
// Recovers it first. Throws Error unless there is just one.
Bundle open_bundle(const std::string& input);
// Waits for other changes to the .tvt at `path`, which need not exist. Throws Error if its run goes
// on.
WriteLock::Pointer lock_for_change(const std::string& path);

// From now on, opening that bundle gives what is intact of it. Says what is lost. Throws if that is
// everything, or if the damage is in what was salvaged.
void go_on_after(const Damaged& damage);

}  // namespace tvtriage::cli
