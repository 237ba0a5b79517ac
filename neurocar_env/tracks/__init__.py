"""Tracks: their geometry, the built-in and generated ones, file readers and the reference lap."""
