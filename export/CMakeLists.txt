add_layer(export USES replay report)
