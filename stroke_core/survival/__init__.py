"""Numerical routines for censored data: the Cox solver, nonparametric estimators and censoring weights."""

CENSORED, EVENT, COMPETING_EVENT = 0, 1, 2  # the values of `event_type`
YEAR_LENGTH_RATIO = 365.25 / 365  # follow-up that closes at 365 days a year covers the whole year
