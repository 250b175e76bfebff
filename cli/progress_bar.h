#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace tvtriage::cli {

// Drawn on standard error if that is a terminal, once the work has lasted; erased at the end.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  // `total` is 0 if unknown.
  void update(std::uint64_t bytes, std::uint64_t total);
  // It draws at once, since `erase` makes way for a line between two of them.
  void count(std::uint64_t done, std::uint64_t total, std::string_view verb = "Replayed");
  // For work whose end is not known.
  void say(std::string_view text);
  void erase();

 private:
  void draw(std::string_view text, std::uint64_t done, std::uint64_t total);

  std::chrono::steady_clock::time_point next_drawing_;
  bool on_terminal_;
  std::size_t drawn_width_ = 0;
};

}  // namespace tvtriage::cli
