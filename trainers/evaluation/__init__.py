"""Playing episodes: one at a time, a batch at a time, or on Ray."""
