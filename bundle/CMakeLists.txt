add_layer(bundle
  USES base
  LIBRARIES LibArchive::LibArchive OpenSSL::Crypto PkgConfig::zstd SQLite::SQLite3)
