"""How fast simulated time passes."""

STEPS_PER_SECOND = 30
