"""Reads a table as people and spreadsheets save it: text into a grid, and that into named columns."""
