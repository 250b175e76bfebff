#include "cli/output_name.h"

#include "base/error.h"

namespace tvtriage::cli {

fs::path wanted_output(const std::string& option, std::string_view usual_name, bool needs_folder) {
  std::error_code ignored;
  fs::path wanted =
      fs::is_directory(option, ignored) ? fs::path(option) / usual_name : fs::path(option);
  if (std::error_code failed;
      needs_folder && !fs::is_directory(fs::absolute(wanted).parent_path(), failed))
    throw Error("{}: {}", option, failed ? failed.message() : "No such folder");
  return wanted;
}

}  // namespace tvtriage::cli
