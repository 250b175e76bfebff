add_layer(bundle
  USES base
  LIBRARIES LibArchive::LibArchive OpenSSL::Crypto PkgConfig::zstd SQLite::SQLite3)
embed_files(bundle builtin_tuner_files "${PROJECT_SOURCE_DIR}/tuners" "*.toml" "*.py")
