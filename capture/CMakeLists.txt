add_layer(capture USES bundle python)
