"""A finished model's performance on another cohort, and its recalibration to that cohort."""
