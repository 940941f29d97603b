"""The HTTP routes. They check parameters, choose a lane and wait; the logic is outside."""
