"""evis import, evis imports and evis export."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import evis
from evis_cli.tables import table

if TYPE_CHECKING:
    from evis.models.imports import ImportProgress, ImportReport, Rows
    from evis.models.tasks import TaskSpec

from evis_cli.options import Command

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_TARGET = click.Path(dir_okay=False, allow_dash=True, path_type=Path)


def _many(name: str, metavar: str, help: str) -> Callable[[Command], Command]:
    return click.option(name, multiple=True, metavar=metavar, help=help)


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=_FILE)
@click.option("--task", required=True, help="The task whose history this is.")
@click.option("--dry-run", is_flag=True, help="Check and report, but store nothing.")
@click.option("--policy", help="If the task is missing, create it from the file for this policy.")
@click.option("--propose", is_flag=True, help="Print a task file made from FILE; store nothing.")
@_many("--map", "FIELD=COLUMN", "Where a dimension, outcome, seed, seconds... is.")
@click.option(
    "--context", metavar="NAME", help="A constant, or such as 'kitchen-{layout}' or '{folder}'."
)
@click.option("--contexts", type=_FILE, help="A table of contexts' features and attributes.")
@click.option("--poses", type=_FILE, help="A table of poses to join, by episode or seed.")
@_many("--on", "COLUMN[=THERE]", "The key of --poses, if it is named otherwise.")
@_many("--where", "COLUMN=VALUE", "Read only these rows.")
@_many("--means", "WORD=OUTCOME", "Read a word as success, failure, infeasible or skip.")
@click.option("--success-at", type=float, help="The outcome is a score, a success from here up.")
@_many("--stage", "COLUMN", "For each stage in order, the column that says it was completed.")
@_many("--unit", "DIMENSION=UNIT", "The file's unit: m, cm, mm, in, ft, rad or deg.")
@click.option(
    "--fixture",
    metavar="X,Y,HEADING",
    help="Turn world poses into right of, out from and facing a fixture. Numbers or columns: "
    "where it is, and the heading of a robot that faces it.",
)
@click.option("--origin", metavar="X,Y,YAW", help="Turn world poses into those of this frame.")
@click.option("--part", metavar="SHEET|KEY", help="Where the rows are in a workbook or in JSON.")
@click.option(
    "--overlap",
    type=click.Choice(["repeat", "new"]),
    help="What rows are if they may be stored already, and no time, run id or seed can tell.",
)
@click.option("--again", is_flag=True, help="Store every row, even those that are stored already.")
@click.option("--json", "as_json", is_flag=True, help="Print each report as a line of JSON.")
def import_(files: tuple[Path, ...], propose: bool, as_json: bool, **options: Any) -> None:
    """Import history from CSV, TSV, JSON, Parquet or a workbook, with or without gzip.

    Columns named after the task's dimensions, plus `context` and `success` or `outcome`, need no
    options. Each file is stored whole or not at all, and what is already stored is not added.
    """
    if propose and len(files) > 1:
        raise click.UsageError("--propose takes one file.")
    options["dry_run"] |= propose
    has_namesakes = len({file.name for file in files}) < len({file.resolve() for file in files})
    template = options["context"] or ""
    if has_namesakes and "{file}" in template and "{folder}" not in template:
        raise click.UsageError(
            "Files of one name in several folders would all get one context from {file}. If each "
            "folder is a context, use --context '{folder}'. If not, give the context's name."
        )
    with evis.Client() as client:
        for file in files:
            with _progress_bar() as on_progress:
                named = {"name": click.format_filename(file.as_posix())} if has_namesakes else {}
                report = client.import_file(file, on_progress=on_progress, **named, **options)
            if as_json:
                click.echo(report.model_dump_json())
            elif not propose:
                click.echo("\n".join(_describe(report)))
            elif report.new_task:
                click.echo(_task_file(report.task, report.new_task), nl=False)
                if left_out := report.columns.get("left out"):
                    click.echo(f"Left out {left_out}.", err=True)
            else:
                raise click.ClickException(f"Task {report.task!r} exists: nothing to propose.")


@contextmanager
def _progress_bar() -> Iterator[Callable[["ImportProgress"], None]]:
    from tqdm import tqdm

    with tqdm(desc="sending", unit="B", unit_scale=True, leave=False, disable=None) as bar:
        step = ""

        def show(progress: "ImportProgress") -> None:
            nonlocal step
            if bar.disable:
                return
            if progress.step != step:
                step = progress.step
                bar.set_description_str(step, refresh=False)
                bar.unit = "B" if step == "sending" else " rows"
                bar.bar_format = None if progress.total else "{desc}... {elapsed}"
                bar.reset(progress.total)
            bar.n = progress.done
            bar.refresh()

        yield show


def _describe(report: "ImportReport") -> Iterator[str]:
    if report.new_task:
        missing = "The task is missing. With --policy NAME, or from an export, this is created:"
        yield missing if report.dry_run else "Created this task:"
        yield from (f"  {line}" for line in _task_file(report.task, report.new_task).splitlines())
    verb = "would store" if report.dry_run else "stored"
    yield f"{report.name}: {verb} {report.stored:,} rollouts from {report.rows:,} rows."
    if report.stored:
        yield (
            f"  {report.successes:,} succeeded, {report.failures:,} failed and "
            f"{report.infeasible:,} were infeasible, in {report.contexts:,} context(s). "
            f"New contexts: {report.new_contexts:,}."
        )
    if report.already_stored:
        yield f"  {report.already_stored:,} were stored already. If they are new runs, add --again."
    yield from (f"  Skipped {_rows(group)}" for group in report.skipped)
    yield from (f"  Kept, outside the range, {_rows(group)}" for group in report.outside)
    sources = (f if f == column else f"{f} ({column})" for f, column in report.columns.items())
    yield f"  Read {', '.join(sources)}."
    if report.id is not None:
        yield f"  To take it back: evis imports undo {report.id}"


def _rows(group: "Rows") -> str:
    first = ", ".join(map(str, group.first_rows))
    more = ", ..." if group.count > len(group.first_rows) else ""
    return f"{group.count:,} row(s) where {group.reason}: {first}{more}"


def _task_file(name: str, task: "TaskSpec") -> str:
    import yaml

    fields = {"name": name, "stages": task.stages, **task.model_dump(exclude_defaults=True)}
    ordered = {key: fields.pop(key) for key in ("name", "policy", "stages")} | fields
    return yaml.safe_dump(ordered, sort_keys=False, default_flow_style=None, allow_unicode=True)


@click.group(invoke_without_command=True)
@click.pass_context
def imports(ctx: click.Context) -> None:
    """List imports, or undo one."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_)


@imports.command("list")
@click.option("--task", help="Only this task's.")
@click.option("--json", "as_json", is_flag=True, help="Print each as a line of JSON.")
def list_(task: str | None, as_json: bool) -> None:
    """List imports, oldest first."""
    with evis.Client() as client:
        found = list(client.imports(task))
    if as_json:
        for each in found:
            click.echo(each.model_dump_json())
        return
    rows = [
        {"ID": each.id, "WHEN (UTC)": f"{each.created_at:%Y-%m-%d %H:%M}"}
        | {"ROLLOUTS": f"{each.stored:,}", "TASK: FILE": f"{each.task}: {each.name!r}"}
        for each in found
    ]
    click.echo(table(rows, "WHEN (UTC)", "TASK: FILE") or "Nothing has been imported.")


@imports.command()
@click.argument("import_id", metavar="ID", type=int)
def undo(import_id: int) -> None:
    """Remove the rollouts that an import stored."""
    with evis.Client() as client:
        undone = client.undo_import(import_id)
    click.echo(f"Removed the {undone.stored:,} rollouts of {undone.name!r} from {undone.task}.")


@click.command()
@click.argument("file", type=_TARGET, default="-")
@click.option("--task", required=True, help="The task whose history to write.")
@click.option(
    "--format",
    type=click.Choice(["csv", "tsv", "jsonl", "parquet"]),
    help="By default, as FILE's name ends.",
)
@_many("--context", "NAME", "Only this context's rollouts.")
@click.option("--bare", is_flag=True, help="Only context, dimensions, outcome, stages_completed.")
@click.option(
    "--contexts",
    "contexts_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a table of the contexts' attributes and features.",
)
def export(
    file: Path, task: str, context: tuple[str, ...], contexts_file: Path | None, **how: Any
) -> None:
    """Write a task's rollouts to FILE, which `evis import` reads back whole.

    Without FILE, CSV goes to standard output.
    """
    with evis.Client() as client:
        target = sys.stdout.buffer if file == Path("-") else file
        client.export(task, target, contexts=context, **how)
        if contexts_file:
            client.export_contexts(task, contexts_file, contexts=context)
