add_layer(replay
  USES bundle python triage
  LIBRARIES ${CMAKE_DL_LIBS})
target_include_directories(replay SYSTEM PRIVATE "${OPENCL_INCLUDE_DIR}")
