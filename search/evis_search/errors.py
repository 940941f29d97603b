"""What the search raises."""


class SearchError(ValueError):
    """A request that cannot be searched. The message says what to change."""
