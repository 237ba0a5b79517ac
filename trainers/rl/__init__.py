"""Stable-Baselines3: the adapter and the baselines. Needs the `rl` extra."""
