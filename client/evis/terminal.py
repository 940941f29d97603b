"""Text on its way to a terminal."""


def printable(text: str) -> str:
    """Others wrote the text, and its control characters would drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
