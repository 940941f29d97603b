"""evis void and evis voids."""

from datetime import datetime
from typing import Any

import click

import evis
from evis_cli import options
from evis_cli.tables import table


def _moment(_: click.Context, __: click.Parameter, text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text).astimezone() if text else None
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a time such as 2026-01-31 09:30") from None


@click.command()
@click.option("--search", type=int, help="Every rollout of this search.")
@click.option("--source", help="Every rollout of this worker, or of the robot with this token.")
@click.option("-t", "--task", help="Only this task's.")
@click.option("-c", "--context", help="Only this context's.")
@click.option("--since", callback=_moment, metavar="TIME", help="Only from this local time on.")
@click.option("--until", callback=_moment, metavar="TIME", help="Only before this local time.")
@click.option("--reason", help="For the record.")
def void(**selection: Any) -> None:
    """Take stored rollouts out of history and evidence. They are kept."""
    made = evis.Client().void(**selection)
    click.echo(f"Voided {made.rollouts:,} rollouts. To undo: evis voids undo {made.id}")


@click.group(invoke_without_command=True)
@options.as_json
@click.pass_context
def voids(ctx: click.Context, as_json: bool) -> None:
    """List what has been voided."""
    if ctx.invoked_subcommand:
        return
    from evis.terminal import printable

    rows = []
    for each in evis.Client().voids():
        if as_json:
            click.echo(each.model_dump_json())
        own = {"id", "rollouts", "created_at", "reason"}
        chosen = each.model_dump(mode="json", exclude_none=True, exclude=own)
        rows.append(
            {
                "id": each.id,
                "made": f"{each.created_at.astimezone():%Y-%m-%d %H:%M}",
                "rollouts": f"{each.rollouts:,}",
                "of": printable(", ".join(f"{key} {value}" for key, value in chosen.items())),
                "reason": printable(each.reason or ""),
            }
        )
    if not as_json:
        click.echo(table(rows, "made", "of", "reason") if rows else "Nothing has been voided.")


@voids.command()
@click.argument("void_id", type=int)
def undo(void_id: int) -> None:
    """Make the rollouts of a void count again."""
    click.echo(f"Restored {evis.Client().undo_void(void_id).rollouts:,} rollouts.")
