add_layer(capture USES bundle)
embed_files(capture hook_files "${CMAKE_CURRENT_SOURCE_DIR}/hooks" "*.py")
