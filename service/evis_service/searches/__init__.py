"""A search from its start to its end, and collections of history."""
