"""Cleaning a line: logs, degrees, and the pieces of a map."""
