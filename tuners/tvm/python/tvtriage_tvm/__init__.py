"""Captures and replays TVM. It adapts to a release by what that has, never by its version."""
