"""Imports of history from files, and exports to them."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from evis.models.base import Name, Reply, Request, Text
from evis.models.tasks import TaskSpec

ExportFormat = Literal["csv", "tsv", "jsonl", "parquet"]

# The files of one import.
PARTS = ("file", "poses", "contexts")
_MEANINGS = ("success", "failure", "infeasible", "skip")
_LONGEST_LIST = 100


def _from_mapping(given: Any) -> Any:
    if isinstance(given, Mapping):
        return [f"{key}={value}" for key, value in given.items()]
    return given


def _check_pairs(given: list[str]) -> list[str]:
    for pair in given:
        if "=" not in pair:
            raise ValueError(f"{pair!r} has no '=': write NAME=VALUE")
    return given


def split_pairs(given: list[str]) -> list[tuple[str, str]]:
    return [(key.strip(), value.strip()) for key, _, value in (p.partition("=") for p in given)]


Pairs = Annotated[list[Text], BeforeValidator(_from_mapping), AfterValidator(_check_pairs)]


def _list(description: str) -> Any:
    return Field([], max_length=_LONGEST_LIST, description=description)


class ImportOptions(Request):
    """How to read a file. In Python, a list of NAME=VALUE can also be given as a dict."""

    task: Name
    name: Text = Field("upload", description="What to call the import, such as the file's name.")
    folder: Text = Field("", description="Where the file lies, to tell it from its namesakes.")
    part: Text | None = Field(None, description="The sheet, or the JSON key, that holds the rows.")
    dry_run: bool = Field(False, description="Check and report, but store nothing.")
    again: bool = Field(False, description="Store every row, even those that are stored already.")
    overlap: Literal["repeat", "new"] | None = Field(
        None, description="What rows are if they may be stored already, and nothing can tell."
    )
    policy: Text | None = Field(None, description="Create a missing task, for this policy.")
    map: Pairs = _list("FIELD=COLUMN: where a dimension or a field is. No COLUMN turns it off.")
    context: Text | None = Field(None, description="A name, in which {COLUMN} is filled in.")
    where: Pairs = _list("COLUMN=VALUE: read only these rows.")
    means: Pairs = _list("WORD=success, failure, infeasible or skip.")
    success_at: float | None = Field(None, description="The outcome is a score; this is a pass.")
    stage: list[Text] = _list("For each stage in order, the column that says if it was completed.")
    unit: Pairs = _list("DIMENSION=UNIT: the file's unit, such as deg or cm.")
    on: list[Text] = _list("COLUMN or COLUMN=ITS_NAME_THERE: the key of the table of poses.")
    fixture: Text | None = Field(
        None, description="X,Y,HEADING in the world, of the fixture and a robot that faces it."
    )
    origin: Text | None = Field(None, description="X,Y,YAW in the world, of the task's axes.")
    progress: bool = Field(False, description="Answer in JSON Lines of progress as the work goes.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.fixture and self.origin:
            raise ValueError("give fixture or origin, not both")
        for word, meaning in split_pairs(self.means):
            if meaning not in _MEANINGS:
                raise ValueError(f"{word!r} cannot mean {meaning!r}: choose from {_MEANINGS}")
        return self


class Rows(Reply):
    """A group of rows that the user should know about."""

    reason: str
    count: int
    first_rows: list[int]


class ImportSummary(Reply):
    """What became of a file. The outcomes and the contexts are those of the rollouts stored."""

    rows: int = Field(description="Rows of data in the file.")
    stored: int = Field(description="Rollouts added, or that a dry run would add.")
    already_stored: int = Field(description="Rollouts of the file that the task had.")
    successes: int
    failures: int
    infeasible: int
    contexts: int
    new_contexts: int
    out_of_range: int = Field(description="Rollouts kept though outside the task's range.")
    skipped: list[Rows] = Field(description="Rows that broke, never ended or were filtered out.")
    outside: list[Rows] = Field(description="Rows outside the range, by dimension.")
    columns: dict[str, str] = Field(description="Where each field was read from, and how.")


class Import(ImportSummary):
    id: int | None = Field(description="Null if nothing was stored.")
    task: str
    name: str
    created_at: datetime


class ImportReport(Import):
    dry_run: bool
    new_task: TaskSpec | None = Field(description="The task made, or proposed, from the file.")


class ImportProgress(Reply):
    """One line of an import's progress. The last line has a report, or a status and a detail."""

    step: str
    done: int = 0
    total: int | None = None
    report: ImportReport | None = None
    status: int | None = None
    detail: str | None = None


OnProgress = Callable[[ImportProgress], None]
