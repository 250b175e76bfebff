add_layer(capture
  SOURCES backlog_filter.cpp candidate_events.cpp capture.cpp crash_probe.cpp event_files.cpp
          journal.cpp log_follower.cpp log_sink.cpp output_bundle.cpp output_copy.cpp
          recorder.cpp recording.cpp recovery.cpp size_limit.cpp spool.cpp wrapped_command.cpp
  USES bundle)
embed_files(capture hook_files "${CMAKE_CURRENT_SOURCE_DIR}/hooks" "*.py")
