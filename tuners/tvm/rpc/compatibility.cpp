#include "tuners/tvm/rpc/compatibility.h"

#include <re2/re2.h>

#include "base/text.h"
#include "triage/inspection/artifact.h"

namespace tvtriage::rpc {
namespace {

std::optional<Convention> convention_by_symbols(const Artifact& artifact) {
  const auto has = [&](std::string_view part) {
    const Symbols exports = artifact.exports();
    return std::any_of(exports.begin(), exports.end(),
                       [&](const std::string& name) { return contains(name, part); });
  };
  if (has("__tvm_main__") || has("__tvm_module_ctx") || has("__tvm_ffi_library_ctx")) {
    if (has("TVMFFI") || has("__tvm_ffi_library")) return Convention::kEarlyFfi;
    if (has("TVMAPISetLastError") || has("__tvm_module_ctx")) return Convention::kPackedFunc;
    return std::nullopt;
  }
  return has("__tvm_ffi_") ? std::optional(Convention::kFfi) : std::nullopt;
}

}  // namespace

std::string_view releases_of(Convention convention) {
  if (convention == Convention::kPackedFunc) return "0.8 to 0.20";
  return convention == Convention::kEarlyFfi ? "0.21" : "0.22 or later";
}

std::string ServerTraits::text() const {
  return fmt::format("{} ({}server)", releases_of(convention), kind.empty() ? "" : kind + " ");
}

ServerTraits traits_of(Client& client, const Deadline& deadline) {
  const auto has = [&](std::string_view name) {
    return client.find_function(name, deadline).has_value();
  };
  ServerTraits traits;
  if (client.dialect() == Dialect::kTagsFirst) {
    traits.convention = Convention::kPackedFunc;
  } else if (!has("ffi.ModuleGetKind") && has("runtime.ModuleGetTypeKey")) {
    traits.convention = Convention::kEarlyFfi;
  }
  if (has("rpc.PopenSession")) {
    traits.kind = "Python";
  } else if (has("tvm.rpc.server.listdir") || has("tvm.rpc.server.download_linked_module")) {
    traits.kind = "C++";
  }
  return traits;
}

std::optional<Convention> convention_of(const Program& program) {
  try {
    if (const auto convention = convention_by_symbols(read_artifact(program.artifact)))
      return convention;
  } catch (const Error&) {
    return std::nullopt;  // the server's loader will say what is wrong with it
  }
  return convention_of_release(program.version);
}

std::optional<Convention> convention_of_release(const std::string& version) {
  // A development build may lie on either side of its release's change.
  int minor = 0;
  if (!RE2::PartialMatch(version, R"(^0\.(\d{1,3})\.\d)", &minor)) return std::nullopt;
  if (minor == 21) return Convention::kEarlyFfi;
  return minor < 21 ? Convention::kPackedFunc : Convention::kFfi;
}

std::string machine_of(Client& client, const Deadline& deadline) {
  try {
    const Value program =
        client.call("tvm.rpc.server.download", {std::string("/proc/self/exe")}, deadline);
    const auto* bytes = std::get_if<Bytes>(&program);
    return bytes != nullptr && is_elf(bytes->data) ? read_elf(bytes->data).machine : "";
  } catch (const Error&) {
    return "";
  }
}

}  // namespace tvtriage::rpc
