add_layer(cli
  USES capture export replay report
  LIBRARIES CLI11::CLI11)

add_executable(tvtriage main.cpp)
target_link_libraries(tvtriage PRIVATE cli tuners)
set_target_properties(tvtriage PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
