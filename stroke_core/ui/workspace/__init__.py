"""The Runs and cohorts page."""
