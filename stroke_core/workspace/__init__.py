"""Repositories of cohorts, runs and saved models, with their ownership rules. Nothing here starts a process or fits."""
