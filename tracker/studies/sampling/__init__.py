"""The sampling paper's study."""
