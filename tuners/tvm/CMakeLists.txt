add_layer(tvm USES replay triage)
target_compile_options(tvm PRIVATE ${inline_freely})
target_include_directories(tvm SYSTEM PRIVATE "${DTL_INCLUDE_DIR}")
