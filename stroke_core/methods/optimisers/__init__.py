"""Population-based minimisers, which evaluate a whole population in one call of the loss function."""
