add_layer(export
  SOURCES binaries.cpp contents.cpp evidence.cpp export.cpp log_export.cpp log_texts.cpp
          private_report.cpp private_shapes.cpp redactor.cpp selection.cpp
  USES report)
embed_files(export kit_files "${CMAKE_CURRENT_SOURCE_DIR}/kit" "*.py")
