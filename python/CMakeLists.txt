add_layer(python USES bundle)
embed_files(python shared_python_files "${CMAKE_CURRENT_SOURCE_DIR}" "*.py")
