"""Equation files: a model as a TOML document that a person can read and edit. No code is evaluated."""
