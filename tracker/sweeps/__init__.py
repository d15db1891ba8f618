"""Datasets over parameter space: their axes, the designs that fill them, and their plot."""
