add_layer(triton USES triage)
