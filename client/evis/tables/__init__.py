"""Read tables as people save them. Importing this loads polars, which `import evis` does not."""

from evis.tables.cells import SKIP as SKIP
from evis.tables.cells import find_column as find_column
from evis.tables.cells import integers as integers
from evis.tables.cells import meanings_of as meanings_of
from evis.tables.cells import numbers as numbers
from evis.tables.cells import outcomes as outcomes
from evis.tables.cells import refuse as refuse
from evis.tables.cells import require_column as require_column
from evis.tables.cells import texts as texts
from evis.tables.files import read_table as read_table
from evis.tables.shape import ROW as ROW
from evis.tables.shape import TableError as TableError
from evis.tables.shape import column_names as column_names
