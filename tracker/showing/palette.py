"""Colours for every picture: Okabe and Ito's, which colour-blind readers can tell apart."""

COLOURS = ("#d55e00", "#cc79a7", "#e69f00", "#009e73", "#000000", "#0072b2", "#56b4e9")
SLOW_COLOUR, FAST_COLOUR = COLOURS[0], COLOURS[5]
