#pragma once

#include <string_view>

namespace tvtriage {

// The situation of a message that gives no reason, because a compiler has printed that before it.
constexpr std::string_view kReasonInOutput = "reason-in-output";

}  // namespace tvtriage
