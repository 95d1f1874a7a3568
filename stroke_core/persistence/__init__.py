"""Stored formats: every stored key, the migrations between formats, and the type ids in model files."""
