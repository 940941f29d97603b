"""Read tables as people save them. Importing this loads polars, which `import evis` does not."""

from evis.tables.cells import (
    SKIP,
    find_column,
    integers,
    meanings_of,
    numbers,
    outcomes,
    refuse,
    require_column,
    texts,
)
from evis.tables.files import read_table
from evis.tables.shape import ROW, TableError, column_names

__all__ = [
    "ROW",
    "SKIP",
    "TableError",
    "column_names",
    "find_column",
    "integers",
    "meanings_of",
    "numbers",
    "outcomes",
    "read_table",
    "refuse",
    "require_column",
    "texts",
]
