"""Keep text from running as a formula in a spreadsheet, and get the same text back."""

import polars as pl

# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
_AT_START = r"['=+\-@\s]"
_AFTER_SEMICOLON = r"[\s\"]*['=+\-@]"


def escape(text: pl.Expr) -> pl.Expr:
    inside = text.str.replace_all(f";({_AFTER_SEMICOLON})", ";'${1}")
    return inside.str.replace(f"^({_AT_START})", "'${1}")


def unescape(text: pl.Expr) -> pl.Expr:
    inside = text.str.replace(f"^'({_AT_START})", "${1}")
    return inside.str.replace_all(f";'({_AFTER_SEMICOLON})", ";${1}")
