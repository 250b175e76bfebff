add_layer(base
  SOURCES embedded.cpp file.cpp host.cpp json.cpp process.cpp text.cpp time_stamp.cpp
  LIBRARIES fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
target_compile_definitions(base PUBLIC TVTRIAGE_VERSION="${PROJECT_VERSION}")
