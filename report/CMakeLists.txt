add_layer(report USES bundle triage)
target_include_directories(report SYSTEM PRIVATE "${DTL_INCLUDE_DIR}")
embed_files(report page_files "${CMAKE_CURRENT_SOURCE_DIR}/page" "*.html" "*.css" "*.js")
