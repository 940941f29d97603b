"""evis site."""

import json
from pathlib import Path
from typing import Any, Literal

import click

import evis
from evis_cli import options

_place = options.all_of(
    click.option("-t", "--task", required=True, help="The task's name."), click.argument("context")
)


def _fixture(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    try:
        return dict(zip(("x", "y", "heading"), map(float, text.split(",")), strict=True))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not three numbers, as in 2.0,3.5,1.57") from None


def _ends(text: str) -> list[float]:
    low, high = map(float, text.split(":"))
    return [low, high]


def _boxes(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[dict[str, Any]]:
    try:
        boxes = [[side.split("=") for side in box.split(",")] for box in given]
        return [{name.strip(): _ends(text) for name, text in box} for box in boxes]
    except ValueError:
        raise click.BadParameter("a box is like x=0.1:0.7,y=0.3:0.6") from None


def _corners(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    try:
        return text and json.loads(text)
    except ValueError:
        raise click.BadParameter("it is like [[0.3,0.2],[0.3,-0.2],[-0.3,0]]") from None


@click.group()
def site() -> None:
    """Say where the robot cannot park, and where a fixture stands in its map."""


@site.command("set")
@_place
@click.option(
    "--block",
    "blocked",
    multiple=True,
    callback=_boxes,
    metavar="NAME=LOW:HIGH,...",
    help="A box of starts, in the task's own coordinates.",
)
@click.option(
    "--fixture", callback=_fixture, metavar="X,Y,HEADING", help="In the map, in metres and radians."
)
@click.option("--map", "file", type=click.Path(path_type=Path), help="A ROS map's YAML file.")
@click.option(
    "--unknown",
    type=click.Choice(["blocked", "free"]),
    default="blocked",
    help="What the map's unknown cells are.",
)
@click.option("--footprint", callback=_corners, metavar="CORNERS", help="As in Nav2's costmaps.")
@click.option("--robot-radius", type=float, help="For a round base, in metres.")
@click.option("--footprint-padding", type=float, default=0.01, help="Metres to keep clear.")
def set_site(
    task: str, context: str, file: Path | None, unknown: Literal["blocked", "free"], **given: Any
) -> None:
    """Store the site of a task in CONTEXT, in place of any that it had."""
    if not (file or given["blocked"] or given["fixture"]):
        raise click.UsageError("Give --block, --fixture or --map.")
    spec = evis.SiteSpec(**given, map=evis.read_map(file, unknown) if file else None)
    client = evis.Client()
    free = client.put_site(task, context, spec).candidates
    click.echo(f"Stored the site. A search in {context} chooses among {free:,} free starts.")
    if not free:
        click.echo(
            "Check the fixture's heading: it points from the robot to the fixture.", err=True
        )
    answer = next(client.answers_in(task, context), None)
    if answer and answer.cause == "outside":
        click.echo(f"Answer {answer.id} is withdrawn. {answer.reason}")


@site.command()
@_place
def show(task: str, context: str) -> None:
    """Print a site as JSON, without its map's cells."""
    click.echo(evis.Client().site(task, context).model_dump_json(exclude_none=True))


@site.command()
@_place
def remove(task: str, context: str) -> None:
    """Forget a site. An answer that it withdrew stays withdrawn."""
    evis.Client().remove_site(task, context)
    click.echo(f"Removed the site of {task} in {context}.")
