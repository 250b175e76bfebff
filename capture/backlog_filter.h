#pragma once

#include <cstdint>
#include <deque>
#include <string_view>

namespace tvtriage {

// `adb logcat`, `tail -F` and `journalctl -f` begin by printing old lines. After such a command is
// restarted, this detects the lines that are already stored.
class BacklogFilter {
 public:
  void restart(double now);
  bool is_new(std::string_view line, double now);

 private:
  bool was_stored(std::size_t hash, bool may_look_back);

  std::deque<std::size_t> stored_;  // hashes of the last lines
  bool replaying_ = false;
  std::size_t known_ = 0;  // how many were stored at the restart
  std::size_t next_ = 0;   // index in `stored_` of the next repeat expected
  int repeats_ = 0;
  int misses_ = 0;
  double last_repeat_ = 0;
};

}  // namespace tvtriage
