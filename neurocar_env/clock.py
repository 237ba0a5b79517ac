"""How fast simulated time passes."""

STEPS_PER_SECOND = 30  # unless the option `steps_per_second` says otherwise
