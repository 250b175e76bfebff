"""Observes TVM from inside the user's processes. tuner.toml says when each `attach` is called."""
