add_layer(export USES report)
embed_files(export kit_files "${CMAKE_CURRENT_SOURCE_DIR}/kit" "*.py")
