"""Classifiers of encoded rows."""
