"""Which starts to simulate: the paper's conditions, blends of them, and their labels."""
