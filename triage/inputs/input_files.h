// Finds the bundles and logs in what a user names, however it was packed.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/file.h"
#include "triage/logs/byte_source.h"

namespace tvtriage {

constexpr std::string_view kStandardInput = "-";

struct InputFile {
  // For messages: "logs.zip/run/tune.log". `Bundle::open` takes a bundle by this name.
  std::string name;
  fs::path path;  // where its bytes are
  bool is_bundle = false;
  bool is_named = true;  // by the user, not found in a folder or an archive
  // A pipe cannot be opened twice, so it stays open from when its start was looked at.
  std::shared_ptr<ByteSource> pipe;

  // `on_read` gets the number of bytes of each read.
  Source open(std::function<void(std::size_t)> on_read = {}) const;
};

struct InputFiles {
  std::vector<InputFile> files;     // in order of name
  std::vector<std::string> unread;  // a sentence for each part that was left out
  std::uint64_t size = 0;           // of the files; a pipe counts as 0

  std::vector<std::string> bundles() const;
};

// `input` is a file, a folder or "-". Archives are unpacked into a temporary folder that lasts
// until the program ends. Throws Error, starting with the input's name, if it holds nothing to read
// or is over a limit.
InputFiles files_in_input(const std::string& input);

}  // namespace tvtriage
