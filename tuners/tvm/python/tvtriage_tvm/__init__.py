"""The parts of local_tvm.py. They adapt to a TVM by what it has, never by its version."""
