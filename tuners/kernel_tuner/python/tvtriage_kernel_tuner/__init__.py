"""Capture and replay for Kernel Tuner."""
