#pragma once

#include <cstdint>
#include <functional>

namespace tvtriage {

// Only for in-memory tables: the result may differ between builds.
template <typename... Values>
std::uint64_t combined_hash(std::uint64_t hash, const Values&... values) {
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  ((hash = (hash ^ hash >> 29) * kOdd + std::hash<Values>()(values) + 1), ...);
  return (hash ^ hash >> 32) * kOdd;
}

}  // namespace tvtriage
