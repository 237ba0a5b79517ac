"""Plots and statistics of runs."""
