"""A file being imported: its rows, the table joined to them, and where each field was found."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from evis import limits, tables
from evis.models.imports import ImportOptions, Rows, split_pairs
from evis.tables import ROW, TableError
from evis_service.history.file_format import FIELDS

POSES = "the table of poses"

_KEYS = ("episode_id", "episode_ix", "episode_index", "episode", "seed", "pose_id", "context")
_ROWS_SHOWN = 5


@contextmanager
def within(place: str | None) -> Iterator[None]:
    """Say in which of an import's files a fault lies."""
    try:
        yield
    except TableError as error:
        raise TableError(f"{place}: {error}" if place else str(error)) from error


def comparable(cells: pl.Series) -> pl.Series:
    """Text in which 3, 3.0 and " 3" are the same, as one tool or another writes them."""
    return cells.str.strip_chars().str.replace(r"^(-?\d+)\.0$", "${1}")


def _as_text(table: pl.DataFrame, column: str) -> pl.DataFrame:
    return pl.DataFrame([table[ROW], table[column].cast(pl.String)])


class Sheet:
    def __init__(self, table: pl.DataFrame, options: ImportOptions) -> None:
        self.table = table
        self.options = options
        self.mapped = dict(split_pairs(options.map))
        self.found: dict[str, str] = {}
        self.used: set[str] = set()
        self.dimensions: list[str] = []
        self.converted = False
        self.skipped: list[Rows] = []
        # Row for row beside `table`, each row under its number in its own file.
        self._poses: pl.DataFrame | None = None
        self._keys: set[str] = set()

    @property
    def columns(self) -> list[str]:
        joined = [] if self._poses is None else tables.column_names(self._poses)
        return list(dict.fromkeys([*tables.column_names(self.table), *joined]))

    def find(self, *names: str) -> str | None:
        return tables.find_column(self._header(), *names)

    def require(self, *names: str, advice: str = "") -> str:
        return tables.require_column(self._header(), *names, advice=advice)

    def _header(self) -> pl.DataFrame:
        return pl.DataFrame(schema=self.columns)

    def field(self, name: str, *also: str) -> str | None:
        """The column of one of `FIELDS`, if the user mapped it or the file has it."""
        if name in self.mapped and name not in self.dimensions:
            column = self.require(self.mapped[name]) if self.mapped[name] else None
        else:
            present = (self.find(usual) for usual in (*FIELDS[name], *also))
            column = next((c for c in present if c and self.is_free(c)), None)
        if column:
            self.found[name] = column
        return column

    def is_free(self, column: str) -> bool:
        """Whether no dimension is read from the column, which may be named as a field is."""
        sources = (
            self.find(self.mapped.get(name) or f"configuration.{name}", name)
            for name in self.dimensions
        )
        return column not in sources

    def read(self, reader: Callable[..., Any], column: str, *args: Any, **options: Any) -> Any:
        """Apply one of the functions of `evis.tables` to the table that has the column."""
        self.used.add(column)
        if column in self.table.columns or self._poses is None:
            return reader(_as_text(self.table, column), column, *args, **options)
        with within(POSES):
            return reader(_as_text(self._poses, column), column, *args, **options)

    def texts(self, column: str, *, required: bool = True) -> pl.Series:
        return pl.Series(self.read(tables.texts, column, required=required))

    def numbers(self, column: str, *, required: bool = True) -> pl.Series:
        values = self.table.get_column(column, default=pl.Series())
        # Numbers that are packed as such, and sound, need not be turned into text and back.
        if values.dtype == pl.Float64 and values.abs().le(limits.MAGNITUDE).sum() == len(values):
            self.used.add(column)
            return values
        return pl.Series(self.read(tables.numbers, column, required=required))

    def integers(self, column: str, *, required: bool = True) -> pl.Series:
        return pl.Series(self.read(tables.integers, column, required=required))

    def refuse(self, column: str, faulty: pl.Series, complaint: str) -> None:
        self.read(tables.refuse, column, faulty, complaint)

    def check_unambiguous(self, column: str) -> None:
        twin = self._poses is not None and tables.find_column(self._poses, column)
        if twin and tables.find_column(self.table, column) and column not in self._keys:
            raise TableError(f"both the file and {POSES} have a column {column!r}: rename one")

    def group(self, members: pl.Series, reason: str) -> list[Rows]:
        rows = self.table[ROW].filter(members)
        first = rows.head(_ROWS_SHOWN).to_list()
        return [Rows(reason=reason, count=len(rows), first_rows=first)] if first else []

    def skip(self, members: pl.Series, reason: str) -> None:
        members = members.fill_null(False)
        if group := self.group(members, reason):
            self.skipped += group
            self.table = self.table.filter(~members)
            self._poses = None if self._poses is None else self._poses.filter(~members)

    def filter(self) -> None:
        """Keep the rows that `where` asks for. Several values of one column are alternatives."""
        wanted: dict[str, list[str]] = {}
        for name, value in split_pairs(self.options.where):
            wanted.setdefault(self.require(name), []).append(value)
        for column, values in wanted.items():
            cells = comparable(self.texts(column, required=False)).fill_null("")
            kept = cells.is_in(comparable(pl.Series(values)).to_list())
            if not kept.any():
                seen = cells.unique(maintain_order=True).head(10).to_list()
                raise TableError(f"no row has {values} in column {column!r}, which holds {seen}")
            self.skip(~kept, f"{column} is not {' or '.join(values)}")

    def join(self, poses: pl.DataFrame) -> None:
        """Give each row its one row of ``poses``."""
        pairs = self._join_keys(poses)
        names = [str(index) for index in range(len(pairs))]

        def keys(table: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
            cells = [
                comparable(tables.texts(_as_text(table, column), column)) for column in columns
            ]
            return pl.DataFrame(dict(zip(names, cells, strict=True)))

        ours, theirs = zip(*pairs, strict=True)
        with within(POSES):
            poses = poses.unique(tables.column_names(poses), keep="first", maintain_order=True)
            index = keys(poses, theirs)
            repeated = ~index.to_struct().is_first_distinct()
            complaint = "is in an earlier row with other values: add to the key with --on"
            tables.refuse(_as_text(poses, theirs[0]), theirs[0], repeated, complaint)
        matches = keys(self.table, ours).join(
            index.with_row_index("match"), on=names, how="left", maintain_order="left"
        )["match"]
        complaint = f"is in no row of {POSES} (joined on {', '.join(ours)})"
        self.refuse(ours[0], matches.is_null(), complaint)
        self._poses, self._keys = poses[matches], set(ours)
        self.found["poses"] = f"joined on {', '.join(ours)}"

    def _join_keys(self, poses: pl.DataFrame) -> list[tuple[str, str]]:
        asked = [(ours, theirs or ours) for ours, theirs in split_pairs(self.options.on)]
        shared = [(key, key) for key in _KEYS if self.find(key) and tables.find_column(poses, key)]
        if not (asked or shared):
            raise TableError(f"name the column that the file shares with {POSES}, with --on")
        ours = [self.require(name) for name, _ in asked or shared]
        with within(POSES):
            theirs = [tables.require_column(poses, name) for _, name in asked or shared]
        return list(zip(ours, theirs, strict=True))
