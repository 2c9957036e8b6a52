"""What a recording's first frames show about its axes, units and timing."""
