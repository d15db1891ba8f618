"""Learners: arrays in; networks, predictions and scores out."""
