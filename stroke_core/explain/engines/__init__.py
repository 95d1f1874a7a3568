"""Packages with no build for this Python. Each runs in an environment of its own, reached through a pipe."""
