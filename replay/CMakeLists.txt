add_layer(replay
  SOURCES channel.cpp local_tvm.cpp measurement.cpp replay.cpp rpc_client.cpp rpc_codec.cpp
  USES bundle triage)
embed_files(replay helper_files "${CMAKE_CURRENT_SOURCE_DIR}/helper" "*.py")
