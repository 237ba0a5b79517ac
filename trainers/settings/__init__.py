"""The settings of a run, and the order in which their sources apply."""
