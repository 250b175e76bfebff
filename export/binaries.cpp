#include "export/binaries.h"

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "bundle/records.h"
#include "triage/inspection/artifact.h"
#include "triage/logs/decompression.h"

namespace tvtriage {

bool is_binary_file(std::string_view name) {
  return name.starts_with(file_name::kArtifactFolder) || name.ends_with(".pickle");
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
  // TVM's magic numbers for a tensor (also in base64) and for a list of them; constants that a
  // code generator has spelt out; NumPy's file; and what pickles call to make an array.
  constexpr std::array<std::string_view, 10> kSigns = {"\x3f\xa1\xb4\x96\xf0\x40\x5e\xdd",
                                                       "P6G0lvBAXt0",
                                                       "\xb7\x9c\x04\x05\x4f\x8d\xe5\xf7",
                                                       "T.allocate_const(",
                                                       "__tvm_param__",
                                                       "\x93NUMPY",
                                                       "\x0c_reconstruct",
                                                       "\x0b_frombuffer",
                                                       "_rebuild_tensor",
                                                       "metadata[\"ffi.Tensor\"]"};
  return std::any_of(kSigns.begin(), kSigns.end(),
                     [&](auto sign) { return contains(bytes, sign); });
}

}  // namespace tvtriage
