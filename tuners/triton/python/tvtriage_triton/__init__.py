"""Capture and replay for Triton."""
