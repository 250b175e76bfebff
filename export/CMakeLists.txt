add_layer(export USES replay report)
embed_files(export private_patterns_file "${CMAKE_CURRENT_SOURCE_DIR}" "private_patterns.toml")
