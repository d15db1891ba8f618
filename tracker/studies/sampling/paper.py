"""What Jain, Dwivedi and Goodrich report."""

# Tables III and IV: weighted F1, by training set, on trajectory, random, informed_random and near_extremes.
F1 = {
    "trajectory": (0.9531, 0.9977, 0.9964, 0.9865),
    "random": (0.8589, 0.9981, 0.9976, 0.9488),
    "informed_random": (0.5510, 1.0, 0.9977, 0.9749),
    "near_extremes": (0.3829, 0.9987, 0.9988, 0.9970),
    "combined2": (0.9531, 0.9984, 0.9976, 0.9938),
    "combined3": (0.9538, 0.9994, 0.9995, 0.9970),
}
BLENDS = tuple(F1)
VERDICTS = {1: "supported", 2: "refuted", 3: "supported", 4: "refuted"}
