"""Time-to-event estimators, with death as a competing event."""
