#include "python/python_files.h"

#include "base/text.h"

namespace tvtriage {
namespace {

constexpr std::string_view kAdapterFolder = "tvtriage/adapters";

FileTexts shared_python() {
  FileTexts files;
  for (const auto& [name, text] : shared_python_files()) files.emplace(name, text);
  return files;
}

void add_python_of(const Tuner& tuner, FileTexts& files) {
  constexpr std::string_view kPython = "python/";
  files[fmt::format("{}/{}.json", kAdapterFolder, tuner.id)] = dump_json(tuner.manifest) + "\n";
  for (const auto& [name, text] : tuner.files) {
    if (name.starts_with(kPython))
      files[fmt::format("{}/{}/{}", kAdapterFolder, tuner.id, name.substr(kPython.size()))] = text;
  }
}

// Lines for import_hook.py. A name with white space would spoil the lines of other tuners.
std::string hook_index_of(const Tuner& tuner) {
  std::string lines;
  for (const auto& hook : member(tuner.manifest, "hooks").items()) {
    const std::string function = plain_text(hook.value());
    if ((hook.key() + function).find_first_of(" \n") == std::string::npos)
      lines += fmt::format("{} {} {}\n", hook.key(), function, printable_line(tuner.id));
  }
  return lines;
}

}  // namespace

FileTexts python_for_capture() {
  FileTexts files = shared_python();
  for (const char* script : {"replay_child.py", "reproduce.py"}) files.erase(script);
  for (const Tuner& tuner : tuners()) {
    add_python_of(tuner, files);
    files[fmt::format("{}/hooks.txt", kAdapterFolder)] += hook_index_of(tuner);
  }
  return files;
}

FileTexts python_for_replay(const Tuner& tuner) {
  FileTexts files = shared_python();
  files.erase("sitecustomize.py");
  files.erase("tvtriage/import_hook.py");
  add_python_of(tuner, files);
  files.erase("tvtriage/late_hooks.py");
  std::erase_if(files, [](const auto& file) {
    return contains(file.first, "/hooks/") || contains(file.first, "/client/");
  });
  return files;
}

void write_files(const FileTexts& files, const fs::path& folder) {
  for (const auto& [name, text] : files) {
    fs::create_directories((folder / name).parent_path());
    write_file(folder / name, text);
  }
}

}  // namespace tvtriage
