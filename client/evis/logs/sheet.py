"""A log being read: its rows, the table joined to them, and where each field was found."""

import polars as pl

from evis.logs.columns import FIELDS, OPTUNA_PREFIXES
from evis.models.imports import ImportOptions, Rows, split_pairs
from evis.tables.table import ROW, Table, TableError, as_labels, shown, within

POSES = "the table of poses"

_KEYS = ("episode_id", "episode_ix", "episode_index", "episode", "seed", "pose_id", "context")
# These may be given once for many rows. A summary's `successes` or `status` is not each row's.
_SHARED_FIELDS = {"context", "task", "policy"}


class Sheet(Table):
    def __init__(self, table: Table, options: ImportOptions) -> None:
        super().__init__(table.frame, table.inherited)
        self.options = options
        self.mapped = dict(split_pairs(options.map))
        self.found: dict[str, str] = {}
        self.skipped: list[Rows] = []
        self.dimensions: list[str] = []
        self.is_converted = False
        self.is_from_optuna = bool(self.find("state")) and any(
            column.startswith(OPTUNA_PREFIXES) for column in self.columns
        )
        # The columns that came from the table of poses, and those that both tables have.
        self.joined: set[str] = set()
        self.twins: set[str] = set()

    def place(self, column: str, index: int) -> str:
        if column in self.joined:
            return f"{POSES}: row {self.frame[POSES + ROW][index]}, column {shown(column)}"
        return super().place(column, index)

    def field(self, name: str, *also: str) -> str | None:
        """The column of one of `FIELDS`, if the user mapped it or the file has it."""
        if name in self.mapped and name not in self.dimensions:
            column = self.require(self.mapped[name]) if self.mapped[name] else None
        else:
            free = self.free_columns(with_inherited=name in _SHARED_FIELDS)
            column = next((c for c in map(self.find, (*FIELDS[name], *also)) if c in free), None)
        if column:
            self.found[name] = column
        return column

    def free_columns(self, *, with_inherited: bool = False) -> list[str]:
        """Those that no dimension is read from, which may be named as a field is."""
        taken = {self.find(self.mapped.get(n) or f"configuration.{n}", n) for n in self.dimensions}
        return [
            c
            for c in self.columns
            if c not in taken and (with_inherited or c not in self.inherited)
        ]

    def group(self, members: pl.Series, reason: str) -> list[Rows]:
        rows = self.frame[ROW].filter(members)
        first = rows.head(5).to_list()
        return [Rows(reason=reason, count=len(rows), first_rows=first)] if first else []

    def skip(self, members: pl.Series, reason: str) -> None:
        if group := self.group(members, reason):
            self.skipped += group
            self.frame = self.frame.filter(~members.fill_null(False))
        if self.frame.is_empty():
            reasons = "; ".join(f"{group.count} where {group.reason}" for group in self.skipped)
            raise TableError(f"every row was skipped ({reasons})")

    def filter(self) -> None:
        """Keep the rows that `where` asks for. Several values of one column are alternatives."""
        wanted: dict[str, list[str]] = {}
        for name, value in split_pairs(self.options.where):
            wanted.setdefault(self.require(name), []).append(value)
        for column, values in wanted.items():
            cells = self.labels(column, required=False).fill_null("")
            kept = cells.is_in(as_labels(pl.Series(values)).to_list())
            if not kept.any():
                seen = cells.unique(maintain_order=True).head(10).to_list()
                raise TableError(f"no row has {values} in column {column!r}, which holds {seen}")
            self.skip(~kept, f"{column} is not {' or '.join(values)}")

    def join(self, poses: Table) -> None:
        """Give each row its one row of ``poses``."""
        pairs = split_pairs(self.options.on)
        pairs = pairs or [(key, key) for key in _KEYS if self.find(key) and poses.find(key)]
        if not pairs:
            raise TableError(f"name the column that the file shares with {POSES}, with --on")
        ours = [self.require(name) for name, _ in pairs]
        with within(POSES):
            theirs = [poses.require(there or here) for here, there in pairs]
            poses = Table(poses.frame.unique(poses.columns, keep="first", maintain_order=True))
            index = _keys(poses, theirs)
            complaint = "is in an earlier row with other values: add to the key with --on"
            poses.refuse(theirs[0], ~index.to_struct().is_first_distinct(), complaint)
        matches = _keys(self, ours).join(
            index.with_row_index("match"), on=index.columns, how="left", maintain_order="left"
        )["match"]
        self.found["poses"] = f"joined on {', '.join(ours)}"
        self.refuse(ours[0], matches.is_null(), f"is in no row of {POSES} ({self.found['poses']})")
        self.twins = {twin for c in poses.columns if (twin := self.find(c))} - set(ours)
        self.joined = {column for column in poses.columns if not self.find(column)}
        added = (c for c in poses.frame[matches] if c.name in self.joined)
        self.frame = self.frame.hstack([poses.frame[ROW][matches].alias(POSES + ROW), *added])


def _keys(table: Table, columns: list[str]) -> pl.DataFrame:
    return pl.DataFrame({str(index): table.labels(name) for index, name in enumerate(columns)})
