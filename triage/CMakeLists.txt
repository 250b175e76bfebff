add_layer(triage
  USES bundle
  LIBRARIES LibArchive::LibArchive PkgConfig::re2 PkgConfig::zstd
            ICU::i18n ICU::uc BZip2::BZip2 LibLZMA::LibLZMA ZLIB::ZLIB ${CMAKE_DL_LIBS})
embed_files(triage builtin_signatures "${PROJECT_SOURCE_DIR}/signatures" "*.toml")
embed_files(triage builtin_devices "${CMAKE_CURRENT_SOURCE_DIR}/inspection" "devices.toml")
target_compile_options(triage PRIVATE ${inline_freely})
