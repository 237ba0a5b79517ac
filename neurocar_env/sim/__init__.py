"""The rules of the world as compiled functions, which both engines call."""
