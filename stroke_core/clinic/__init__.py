"""Risk prediction for one patient or a list, by a trained model, an equation or a published score."""
