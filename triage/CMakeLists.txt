add_layer(triage
  SOURCES bundle_triage.cpp catalogue.cpp diagnosis.cpp error_text.cpp facts.cpp findings.cpp
          fingerprint.cpp signature.cpp signature_file.cpp
  USES bundle
  LIBRARIES PkgConfig::re2 tomlplusplus::tomlplusplus)
embed_files(triage builtin_signatures "${PROJECT_SOURCE_DIR}/signatures" "*.toml")
