"""The one description of an environment, and building from it."""
