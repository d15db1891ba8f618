"""Turns results that other programs wrote into runs."""

from tracker.importing.reading import ImportedRuns, read_runs

__all__ = ["ImportedRuns", "read_runs"]
