add_layer(bundle
  SOURCES attached_logs.cpp attempt_files.cpp blobs.cpp bundle.cpp digest.cpp log_lines.cpp
          merge.cpp open.cpp records.cpp salvage.cpp schema.cpp seal.cpp sqlite.cpp zip_archive.cpp zip_form.cpp
  USES base
  LIBRARIES LibArchive::LibArchive OpenSSL::Crypto PkgConfig::zstd SQLite::SQLite3)
