#pragma once

#include <cstdint>
#include <string_view>

#include "bundle/sqlite.h"

namespace tvtriage {

constexpr std::int64_t kApplicationId = 0x54565452;  // "TVTR"

void create_schema(sqlite::Database& database);

// Throws Error unless this is a bundle, of a version that we read, with the tables that we made.
void check_schema(const sqlite::Database& database);

void check_format_version(std::string_view label, std::int64_t version);

}  // namespace tvtriage
