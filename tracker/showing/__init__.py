"""Results as people see them: in a terminal, a notebook, a file or a picture."""
