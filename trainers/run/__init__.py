"""A training run: its settings, budget, champion, metrics and folder."""
