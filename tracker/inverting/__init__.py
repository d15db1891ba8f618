"""Fits a dataset, and answers targets with it in the user's units."""
