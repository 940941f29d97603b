"""The HTTP routes. They check parameters, choose a thread pool and wait; the logic is outside."""
