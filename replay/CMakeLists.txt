add_layer(replay
  SOURCES batch.cpp builds.cpp compatibility.cpp differences.cpp doctor.cpp helper_process.cpp
          replay_verdict.cpp local_tvm.cpp measurement.cpp replay.cpp session_steps.cpp replay_case.cpp tensors.cpp
          driver/child.cpp driver/cuda.cpp driver/driver_replay.cpp driver/opencl.cpp driver/plan.cpp
          rpc/channel.cpp rpc/client.cpp rpc/codec.cpp rpc/servers.cpp rpc/tracker.cpp
  USES bundle triage
  LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(replay SYSTEM PRIVATE "${OPENCL_INCLUDE_DIR}")
embed_files(replay helper_files "${CMAKE_CURRENT_SOURCE_DIR}/helper" "*.py")
# A rebuild must describe its kernels exactly as capture does.
embed_files(replay shared_hook_files "${PROJECT_SOURCE_DIR}/capture/hooks" generated.py tvm_api.py)
