#include "triage/fingerprint.h"

#include <re2/re2.h>

#include "bundle/digest.h"

namespace tvtriage {

std::string fingerprint(std::string_view message) {
  // An RPC server sends the message without the exception's kind.
  static const RE2 kinds(R"(^(?:[\w.]*(?:Error|Exception): )+)", RE2::Latin1);
  static const RE2 varying(R"([\w.~-]*(?:/[\w.+@-]+)+|\w*\d\w*(?:\.\d+)*)", RE2::Latin1);
  std::string masked(message);
  RE2::Replace(&masked, kinds, "");
  RE2::GlobalReplace(&masked, varying, "#");
  return sha256(masked).substr(0, 12);
}

}  // namespace tvtriage
