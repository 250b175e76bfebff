#include "export/binaries.h"

#include <re2/re2.h>
#include <array>

#include "base/error.h"
#include "bundle/records.h"
#include "bundle/tuner.h"
#include "triage/inspection/artifact.h"
#include "triage/logs/decompression.h"
#include "triage/matching/regex.h"

namespace tvtriage {

bool is_binary_file(FileRole role, std::string_view bytes) {
  if (role == FileRole::kError || role == FileRole::kOutput) return false;
  const auto is_in_no_text = [](unsigned char byte) {
    return byte < '\a' || (byte > '\r' && byte < '\x1b');
  };
  return role == FileRole::kBinary || std::any_of(bytes.begin(), bytes.end(), is_in_no_text);
}

std::string unwrapped(std::string_view bytes) {
  std::string inner;
  try {
    bool damaged = false;
    const Source source = decompressed(source_of_memory(bytes), damaged);
    std::array<char, 64 * kKiB> chunk;
    while (const std::size_t count = source->read(chunk.data(), chunk.size())) {
      if (inner.append(chunk.data(), count).size() > kMaxArtifactSize) break;
    }
  } catch (const Error&) {
    return inner.append(bytes);
  }
  return inner;
}

std::string strings_in(std::string_view bytes) {
  constexpr std::size_t kShortestRun = 6;
  std::string text;
  for (std::size_t start = 0, end = 0; start < bytes.size(); start = end + 1) {
    for (end = start; end < bytes.size() && bytes[end] >= ' ' && bytes[end] <= '~';) ++end;
    if (end - start >= kShortestRun) text.append(bytes.substr(start, end - start)) += '\n';
  }
  return text;
}

bool holds_tensors(std::string_view bytes) {
  static const Regex signs = [] {
    // The .npy magic, and the functions that pickles call to rebuild an array.
    std::string source = R"(\x93NUMPY|\x0c_reconstruct|\x0b_frombuffer|_rebuild_tensor)";
    for (const std::string& regex : listed_by_tuners("export", "tensors")) source += "|" + regex;
    return Regex(source);
  }();
  if (!signs.compiled().ok())
    throw Error("`tensors` in a tuner.toml: {}", signs.compiled().error());
  return signs.found_in(bytes);
}

}  // namespace tvtriage
