#pragma once

#include <functional>

namespace tvtriage {

// Runs `work`. If SIGINT or SIGTERM comes first, calls `last_words` on another thread while the
// work goes on, and then lets the signal end the program.
void run_with_last_words(const std::function<void()>& work,
                         const std::function<void()>& last_words);

}  // namespace tvtriage
