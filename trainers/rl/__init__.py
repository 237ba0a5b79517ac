"""Agents that run their own loop. The Stable-Baselines3 baselines need the `rl` extra."""
