add_layer(triage
  SOURCES assessment.cpp attempt.cpp bundle_triage.cpp catalogue.cpp comparison.cpp diagnosis.cpp
          early_warning.cpp error_text.cpp examiner.cpp facts.cpp findings.cpp fingerprint.cpp
          glance.cpp inputs.cpp literal_scanner.cpp measures.cpp passes.cpp regex.cpp
          replays.cpp required_literals.cpp signature.cpp signature_file.cpp tally.cpp
          traceback.cpp
          attribution/attribute.cpp attribution/circumstances.cpp attribution/features.cpp
          attribution/rule_search.cpp attribution/samples.cpp attribution/separation.cpp
          device_logs/attach.cpp device_logs/device_logs.cpp device_logs/matching.cpp
          device_logs/spans.cpp device_logs/stream.cpp device_logs/timeline.cpp
          device_logs/visits.cpp
          inspection/artifact.cpp inspection/device.cpp inspection/device_file.cpp
          inspection/elf.cpp inspection/elf_machines.cpp inspection/kernel.cpp
          inspection/kernel_source.cpp inspection/linkage.cpp inspection/mach_o.cpp
          inspection/machines.cpp inspection/proofs.cpp inspection/shared_variables.cpp
          inspection/tokens.cpp inspection/given_device.cpp inspection/outline.cpp
          logs/auto_scheduler.cpp logs/autotvm.cpp logs/byte_source.cpp logs/cleaning.cpp
          logs/decompression.cpp logs/encoding.cpp logs/error_block.cpp logs/judged_error.cpp
          logs/line_reader.cpp logs/log_parser.cpp logs/log_tally.cpp logs/log_triage.cpp
          logs/loose_errors.cpp logs/loose_text.cpp logs/margins.cpp logs/markers.cpp
          logs/meta_schedule.cpp logs/record_file.cpp logs/records.cpp logs/surroundings.cpp
          logs/tuner_lines.cpp logs/unwrapping.cpp logs/wrapping.cpp
  USES bundle
  LIBRARIES LibArchive::LibArchive PkgConfig::re2 PkgConfig::zstd simdjson::simdjson
            tomlplusplus::tomlplusplus Iconv::Iconv ZLIB::ZLIB ${CMAKE_DL_LIBS})
embed_files(triage builtin_signatures "${PROJECT_SOURCE_DIR}/signatures" "*.toml")
embed_files(triage builtin_devices "${CMAKE_CURRENT_SOURCE_DIR}/inspection" "devices.toml")
