"""Plotly figures built from tables."""
