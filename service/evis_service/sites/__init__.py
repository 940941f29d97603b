"""Where the robot can park, for a task in a context."""
