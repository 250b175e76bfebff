add_layer(kernel_tuner USES triage)
