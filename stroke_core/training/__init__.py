"""Studies, their task graph, the leakage audit and the fitted model."""
