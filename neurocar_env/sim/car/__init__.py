"""The car: its controls, its constants and how it moves."""
