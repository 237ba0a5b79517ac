"""Policy networks: the forward pass of a whole population, and the champion file."""
