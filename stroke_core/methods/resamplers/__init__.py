"""Class balancing of training rows."""
