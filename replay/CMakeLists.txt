add_layer(replay
  USES bundle triage
  LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(replay SYSTEM PRIVATE "${OPENCL_INCLUDE_DIR}")
embed_files(replay helper_files "${CMAKE_CURRENT_SOURCE_DIR}/helper" "*.py")
# A rebuild must describe its kernels exactly as capture does.
embed_files(replay shared_hook_files "${PROJECT_SOURCE_DIR}/capture/hooks" generated.py tvm_api.py)
