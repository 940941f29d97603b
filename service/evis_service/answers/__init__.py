"""The poses that robots are given."""
