"""Tracks: the `Track` class, the catalogue and pools, generated tracks, imported files and the reference lap."""
