"""A command at work: its settings, the runs that it lacks, where they run and how they are saved."""
