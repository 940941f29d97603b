"""`evis bench search`: every method on the same replayed rollouts."""
