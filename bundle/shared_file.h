#pragma once

#include "bundle/bundle_file.h"
#include "bundle/sqlite.h"
#include "bundle/write_lock.h"

// Opens a .tvt that other processes, and other machines, may be using.
namespace tvtriage {

// Reads the file in place where SQLite's locks keep its writer and us apart, and else a copy.
sqlite::Database open_for_reading(const BundleFile& file);

// Undoes the half of a transaction that a killed writer has left, if any.
void undo_dead_transaction(const WriteLock& lock);

sqlite::Database open_for_writing(const WriteLock& lock, std::string label);

}  // namespace tvtriage
