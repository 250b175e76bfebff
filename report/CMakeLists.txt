add_layer(report USES bundle triage)
embed_files(report page_files "${CMAKE_CURRENT_SOURCE_DIR}/page" "*.html" "*.css" "*.js")
