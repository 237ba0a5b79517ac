"""The task: starts, traffic, progress, endings and rewards."""
