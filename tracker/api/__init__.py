"""The public functions, a module each. `tracker` loads them on first use."""
