add_layer(triage
  SOURCES assessment.cpp bundle_triage.cpp catalogue.cpp diagnosis.cpp error_text.cpp facts.cpp
          findings.cpp fingerprint.cpp inputs.cpp literal_scanner.cpp regex.cpp
          required_literals.cpp signature.cpp signature_file.cpp tally.cpp traceback.cpp
          logs/auto_scheduler.cpp logs/autotvm.cpp logs/byte_source.cpp logs/cleaning.cpp
          logs/decompression.cpp logs/encoding.cpp logs/error_block.cpp logs/judged_error.cpp
          logs/line_reader.cpp logs/log_parser.cpp logs/log_tally.cpp logs/log_triage.cpp
          logs/loose_errors.cpp logs/loose_text.cpp logs/margins.cpp logs/markers.cpp
          logs/meta_schedule.cpp logs/records.cpp logs/surroundings.cpp logs/tuner_lines.cpp logs/unwrapping.cpp logs/wrapping.cpp
  USES bundle
  LIBRARIES PkgConfig::re2 PkgConfig::zstd tomlplusplus::tomlplusplus Iconv::Iconv ZLIB::ZLIB)
embed_files(triage builtin_signatures "${PROJECT_SOURCE_DIR}/signatures" "*.toml")
