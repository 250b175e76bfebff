#pragma once

#include <cstdint>
#include <string_view>

#include "bundle/sqlite.h"

namespace tvtriage {

void create_schema(sqlite::Database& database);

// Throws Error unless this is a bundle, of a version that we read, with the tables that we made.
void check_schema(const sqlite::Database& database);

void check_format_version(std::string_view label, std::int64_t version);

}  // namespace tvtriage
