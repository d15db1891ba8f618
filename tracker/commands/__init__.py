"""The commands. Each parses, calls the API and prints."""
