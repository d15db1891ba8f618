"""A user's own model behind the contract. Its code runs only in worker processes, which can be killed."""
