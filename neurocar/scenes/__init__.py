"""Scenes play episodes and describe them as frames. Nothing here imports pygame."""
