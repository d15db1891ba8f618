"""What each result says of itself, in the same groups as the commands."""
