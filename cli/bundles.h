#pragma once

#include <string>

#include "capture/recorder.h"

namespace tvtriage::cli {

// Adds what a killed capture left in its spool, and says so. Any other file is left alone.
void recover_if_killed(const std::string& path);
// Does that first.
Bundle open_bundle(const std::string& path);
// Throws Error if its run goes on. Recover it first.
void require_finished(const Bundle& bundle);

// From now on, opening that bundle gives what is intact of it. Says what is lost. Throws if that is
// everything, or if the damage is in what was salvaged.
void go_on_after(const Damaged& damage);

// By its first bytes: a file that is meant to be one, however damaged.
bool is_bundle_file(const std::string& path);

}  // namespace tvtriage::cli
