add_layer(capture
  SOURCES capture.cpp crash_probe.cpp host.cpp output_bundle.cpp recorder.cpp spool.cpp wrapped_command.cpp
  USES bundle)
embed_files(capture hook_files "${CMAKE_CURRENT_SOURCE_DIR}/hooks" "*.py")
