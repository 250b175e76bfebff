// Whether TVM's runtime could load an artifact and call into it.
#include "triage/inspection/linkage.h"

#include <dlfcn.h>

#include <algorithm>

#include "base/scanning.h"
#include "base/text.h"

namespace tvtriage {
namespace {

// Since TVM 0.22, functions are exported as __tvm_ffi_NAME, and internal tables as __tvm_ffi__NAME.
bool is_entry(std::string_view name) {
  if (skip(name, "__tvm_ffi_")) return !name.starts_with('_');
  return starts_with_any(name, {"__tvm_main__", "tvmgen_", "fused_", "TVM"});
}

// Uses this machine's C library in place of the device's: kernels call only functions that all
// have.
bool is_in_c_library(const std::string& name) {
  static void* const library = [] {
    void* handle = ::dlopen("libm.so.6", RTLD_LAZY);  // a look-up covers libc, which it needs
    return handle != nullptr ? handle : ::dlopen(nullptr, RTLD_LAZY);
  }();
  return ::dlsym(library, name.c_str()) != nullptr;
}

bool is_provided(std::string_view name) {
  // Names with a leading underscore are compiler helpers or mangled C++. The later prefixes belong
  // to the system libraries of Hexagon, Apple and Android.
  return starts_with_any(name, {"_", "TVM", "dyld_", "omp_", "GOMP_", "HAP_", "qurt_", "qhmath_",
                                "memset_pattern", "android_", "dispatch_", "objc_", "os_"}) ||
         is_in_c_library(std::string(name));
}

bool is_standard_library(std::string_view path) {
  return starts_with_any(
      base_name(path), {"libc.", "libm.", "libdl.", "libpthread.", "librt.", "libgcc", "libstdc++",
                        "libc++", "libSystem.", "libtvm", "ld-"});
}

// Whether any exported name is a plain one, not the toolchain's or one of TVM's own.
bool exports_functions(const Artifact& artifact) {
  return std::any_of(
      artifact.objects.begin(), artifact.objects.end(), [](const ObjectFile& object) {
        return std::any_of(
            object.exports.begin(), object.exports.end(),
            [&](const std::string& name) { return !object.c_name(name).starts_with('_'); });
      });
}

// Whether it exports one of TVM's internal tables, with any prefix before the name.
bool exports_table(const Artifact& artifact, std::string_view table) {
  return std::any_of(
      artifact.objects.begin(), artifact.objects.end(), [&](const ObjectFile& object) {
        return std::any_of(object.exports.begin(), object.exports.end(),
                           [&](const std::string& name) { return name.ends_with(table); });
      });
}

class TvmLinkage : public LinkageRules {
 public:
  bool recognises(const Artifact& artifact) const override {
    const Symbols exports = artifact.exports();
    return std::any_of(exports.begin(), exports.end(),
                       [](const std::string& name) { return contains(name, "__tvm_"); });
  }

  bool lacks_entry(const Artifact& artifact) const override {
    // Older modules export each function under its plain name, and a packed model may need none.
    if (exports_table(artifact, "__tvm_module_ctx") && exports_functions(artifact)) return false;
    const bool is_packed = exports_table(artifact, "__tvm_ffi__library_bin") ||
                           exports_table(artifact, "__tvm_dev_mblob");
    if (is_packed && artifact.kernels.empty()) return false;
    const auto is_without = [&](const ObjectFile& object) {
      const bool is_whole = artifact.is_archive || object.role == ObjectFile::Role::kLibrary;
      const auto is_exported_entry = [&](const std::string& name) {
        return is_entry(object.c_name(name));
      };
      // A system library or a plug-in registers its functions as it is loaded.
      const auto registers = [](const std::string& name) {
        return contains(name, "RegisterSystemLibSymbol") ||
               contains(name, "TVMFFIFunctionSetGlobal") || contains(name, "_ZN3tvm");
      };
      return is_whole && object.has_symbol_table &&
             std::none_of(object.exports.begin(), object.exports.end(), is_exported_entry) &&
             std::none_of(object.undefined.begin(), object.undefined.end(), registers);
    };
    return !artifact.objects.empty() && artifact.unread.empty() &&
           std::all_of(artifact.objects.begin(), artifact.objects.end(), is_without);
  }

  Diagnosis missing_entry(const Artifact& artifact, const Catalogue& catalogue) const override {
    const bool is_old =
        exports_table(artifact, "__tvm_dev_mblob") || exports_table(artifact, "__tvm_module_ctx");
    Diagnosis diagnosis =
        proven(catalogue, "missing-entry", {{"symbol", is_old ? "__tvm_main__" : "__tvm_ffi_main"}},
               {"artifact", fmt::format("it exports {}, and no entry function: neither "
                                        "__tvm_ffi_main nor, as before TVM 0.22, __tvm_main__",
                                        counted(std::ssize(artifact.exports()), "symbol"))});
    // A library with functions of its own may not be meant as a module.
    if (exports_functions(artifact)) diagnosis.confidence = Confidence::kLikely;
    return diagnosis;
  }

  std::vector<std::string> unprovided_symbols(const Artifact& artifact) const override {
    if (!artifact.unread.empty()) return {};
    const Symbols undefined = artifact.undefined();
    Symbols unprovided;
    for (const ObjectFile& object : artifact.objects) {
      if (!std::all_of(object.needed.begin(), object.needed.end(), is_standard_library)) return {};
      for (const std::string& symbol : object.undefined) {
        const std::string_view name = object.c_name(symbol);
        if (undefined.contains(symbol) && !object.optional.contains(symbol) && !name.empty() &&
            !is_provided(name))
          unprovided.emplace(name);
      }
    }
    return {unprovided.begin(), unprovided.end()};
  }

  Diagnosis unprovided_symbol(const std::string& symbol,
                              const Catalogue& catalogue) const override {
    Diagnosis diagnosis =
        proven(catalogue, "undefined-symbol", {{"symbol", symbol}},
               {"artifact",
                fmt::format("it needs {}, which neither TVM's runtime nor the C library defines",
                            clip(symbol, 200))});
    // The server may have loaded a library that defines it.
    diagnosis.confidence = Confidence::kLikely;
    return diagnosis;
  }
};

const TunerCode<LinkageRules, TvmLinkage> linkage_rules("tvm");

}  // namespace
}  // namespace tvtriage
