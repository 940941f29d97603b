"""How trials reach workers, and how their reports come back."""
