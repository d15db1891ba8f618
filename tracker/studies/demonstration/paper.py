"""Figures of Budhraja, Gao and Oates (arXiv:1910.04724)."""

# Table III: the test MSE of RM, FM and RM+FM.
MSE = {
    "fire": (1.0004, 0.2130, 0.2130),
    "schelling": (2.0000, 0.0982, 0.0982),
    "turbulence": (2.0012, 0.0028, 0.0028),
    "eum": (0.6489, 0.0082, 0.0228),
    "aids": (0.6155, 0.0065, 0.0001),
    "flocking": (1.1925, 0.0141, 0.0018),
    "civil_violence": (0.1627, 0.0004, 0.0001),
    "sine": (1.0006, 0.0496, 0.0496),
    "arm": (1.0220, 0.0510, 0.0691),
    "problem set A": (0.5090, 0.0694, 0.0694),
    "problem set B": (0.5274, 0.0690, 0.0690),
}

# Table IV: the test MSE of the variational network, by α.
VARIATIONAL_MSE = {0.5: 0.0381, 0.0001: 0.0012, 0.0: 0.0003}

# The median Output Difference in the authors' result files: random and AMF+, each the best of ten, and RM+FM.
DIFFERENCES = {
    "fire": (0.0006, 0.0002, 0.0175),
    "schelling": (0.0335, 0.0025, 0.239),
    "turbulence": (0.0002, 0.00003, 0.0010),
    "eum": (0.0182, 0.0023, 0.118),
    "aids": (0.0110, 0.0103, 0.0348),
    "flocking": (0.0544, 0.0475, 0.144),
    "civil_violence": (0.0947, 0.0098, 0.0247),
}
