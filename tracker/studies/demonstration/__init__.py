"""The experiment of Budhraja, Gao and Oates, with our method beside theirs."""
