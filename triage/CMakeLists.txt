add_layer(triage
  SOURCES comparison/attribute.cpp comparison/candidate_diff.cpp comparison/candidate_summary.cpp
          comparison/circumstances.cpp comparison/features.cpp comparison/rule_search.cpp
          comparison/samples.cpp comparison/separation.cpp device_logs/attach.cpp
          device_logs/device_logs.cpp device_logs/matching.cpp device_logs/spans.cpp
          device_logs/stream.cpp device_logs/timeline.cpp device_logs/visits.cpp
          diagnosis/attempt.cpp diagnosis/bundle_triage.cpp diagnosis/diagnoser.cpp
          diagnosis/early_warning.cpp diagnosis/findings.cpp diagnosis/inputs.cpp
          diagnosis/passing_baseline.cpp diagnosis/saved_replays.cpp diagnosis/triage_builder.cpp
          inspection/artifact.cpp inspection/device.cpp inspection/device_file.cpp
          inspection/elf.cpp inspection/elf_machines.cpp inspection/given_device.cpp
          inspection/kernel.cpp inspection/kernel_resources.cpp inspection/kernel_source.cpp
          inspection/linkage.cpp inspection/mach_o.cpp inspection/machines.cpp
          inspection/outline.cpp inspection/proofs.cpp inspection/shared_variables.cpp
          inspection/tokens.cpp logs/auto_scheduler.cpp logs/autotvm.cpp logs/byte_source.cpp
          logs/cleaning.cpp logs/decompression.cpp logs/diagnosed_error.cpp logs/encoding.cpp
          logs/error_block.cpp logs/line_keywords.cpp logs/line_prefixes.cpp logs/line_reader.cpp
          logs/log_parser.cpp logs/log_results.cpp logs/log_triage.cpp logs/meta_schedule.cpp
          logs/prose_filter.cpp logs/record_file.cpp logs/records.cpp logs/traceback_splitter.cpp
          logs/tuner_lines.cpp logs/unattributed_errors.cpp logs/unwrapping.cpp logs/wrapping.cpp
          matching/catalogue.cpp matching/diagnosis.cpp matching/error_text.cpp matching/facts.cpp
          matching/fingerprint.cpp matching/literal_scanner.cpp matching/message_diagnoser.cpp
          matching/regex.cpp matching/required_literals.cpp matching/signature.cpp
          matching/signature_file.cpp matching/traceback.cpp
  USES bundle
  LIBRARIES LibArchive::LibArchive PkgConfig::re2 PkgConfig::zstd simdjson::simdjson
            tomlplusplus::tomlplusplus Iconv::Iconv ZLIB::ZLIB ${CMAKE_DL_LIBS})
embed_files(triage builtin_signatures "${PROJECT_SOURCE_DIR}/signatures" "*.toml")
embed_files(triage builtin_devices "${CMAKE_CURRENT_SOURCE_DIR}/inspection" "devices.toml")
