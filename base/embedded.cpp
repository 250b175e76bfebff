#include "base/embedded.h"

#include "base/file.h"

namespace tvtriage {

void unpack(std::span<const EmbeddedFile> files, const std::filesystem::path& folder) {
  for (const EmbeddedFile& file : files) {
    const fs::path path = folder / file.name;
    fs::create_directories(path.parent_path());
    write_file(path, file.text);
  }
}

}  // namespace tvtriage
