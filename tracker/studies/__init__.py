"""Whole experiments from the papers, and their reports."""
