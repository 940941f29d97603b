"""The order in which people expect names: room-2 before room-10, whatever the letter case."""

import re

_NUMBER = re.compile(r"0*([0-9]+)")


def sort_key(name: str) -> str:
    """Stored beside each name, so that an index gives this order. No two names share a key."""
    sized = _NUMBER.sub(lambda found: f"{len(found[1]):03}{found[1]}", name.lower())
    return f"{sized}\x01{name}"
