add_layer(tvm USES replay triage)
