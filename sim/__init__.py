"""Simulators, and the contract through which the rest of the program reaches them."""
