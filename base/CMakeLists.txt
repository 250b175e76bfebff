add_layer(base
  LIBRARIES simdjson::simdjson fmt::fmt nlohmann_json::nlohmann_json Threads::Threads tomlplusplus::tomlplusplus)
target_compile_definitions(base PUBLIC TVTRIAGE_VERSION="${PROJECT_VERSION}")
