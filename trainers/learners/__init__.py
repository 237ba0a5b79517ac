"""What a training run advances: evolution, or an agent that runs its own loop."""
