"""From a behaviour to the parameters that make it.

Everything here is scaled: `x` [rows, n] holds parameters and `y` [rows, m] outputs, each from 0 to 1.
"""
