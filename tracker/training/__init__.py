"""Training: each architecture's data and fit, the test sets, and one training from end to end."""
