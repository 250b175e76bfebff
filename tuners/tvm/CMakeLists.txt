add_layer(tvm USES replay triage)
target_compile_options(tvm PRIVATE ${inline_freely})
