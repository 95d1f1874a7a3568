"""Metrics, curves and model comparisons, computed from out-of-fold predictions."""
