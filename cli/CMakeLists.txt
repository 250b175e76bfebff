add_layer(cli
  SOURCES arguments.cpp attach.cpp bundles.cpp capture.cpp diff.cpp doctor.cpp explain.cpp
          export.cpp generate.cpp inspect.cpp list.cpp merge.cpp progress_bar.cpp replay.cpp
          servers.cpp show.cpp terminal.cpp triage.cpp
  USES capture export replay report
  LIBRARIES CLI11::CLI11)

add_executable(tvtriage main.cpp)
target_link_libraries(tvtriage PRIVATE cli)
set_target_properties(tvtriage PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
