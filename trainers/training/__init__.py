"""Carrying out a run: finding its algorithm, resolving its settings, training, recording and resuming."""
