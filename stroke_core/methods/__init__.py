"""The method registry and the estimators that it declares."""
