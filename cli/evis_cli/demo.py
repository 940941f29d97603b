"""The demo: a service, shipped history, a worker and one search, all through the public client."""

import json
import secrets
import tempfile
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import click
import polars as pl

from evis import Client, Context, EvisError, Search, Task, read_task
from evis.credentials import signed_in_link
from evis_cli import search_text
from evis_cli.skill_options import explained
from evis_service.server import Server
from evis_service.settings import Settings
from evis_workers.data import CAMERA_POLICIES, SHIPPED
from evis_workers.robocasa import simulator
from evis_workers.robocasa.assets import installed_assets
from evis_workers.runners.recordings import read_recording
from evis_workers.worker.launch import working
from evis_workers.worker.options import Options
from evis_workers.worker.shutdown import wait_for_all


def run(
    task_name: str,
    layout: int,
    seed: int | None,
    *,
    camera: bool,
    replay: bool,
    stay: bool,
    as_json: bool,
) -> None:
    say = partial(click.echo, err=as_json)
    shipped = SHIPPED / task_name
    task = read_task(shipped / "task.yaml")
    kitchens = _recorded_kitchens(shipped)
    replay = replay or not (camera or simulator.available())
    target = next((each for each in kitchens if each.attributes["layout"] == layout), None)
    if replay:
        if target is None:
            recorded = ", ".join(str(each.attributes["layout"]) for each in kitchens)
            raise EvisError(
                f"Layout {layout} has no recording. Choose one of {recorded}, "
                "or install the sim extra to run it live."
            )
        task.candidates = read_recording(shipped).configurations
        say("Rollouts   replayed from recordings, not simulated. For live ones: --extra sim")
    else:
        say(f"Rollouts   live, in RoboCasa365 layout {layout}. The first run compiles.")
        assets = "stand-in" if camera else installed_assets()
        if target is None or seed is not None or target.attributes["assets"] != assets:
            kitchen = {"layout": layout, "style": layout if camera else 1, "assets": assets}
            target = _surveyed(task, kitchen, seed)
    say(f"Skill      {task.policy}, with {target.attributes['assets']} assets")

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="evis-demo-")))
        client = stack.enter_context(_service(folder))
        client.put_task(task.name, task)
        client.put_context(target.name, target)
        url = stack.enter_context(_camera_policy()) if camera and not replay else None
        if url:
            say(f"Server     {url}: a small camera policy, over openpi's protocol")
        options = Options(tasks=(task.name,), replay=replay, policy=url, video=bool(url))
        worker = stack.enter_context(working(options, client))
        others = [kitchen for kitchen in kitchens if kitchen.attributes["layout"] != layout]
        stored = _load_history(client, shipped, others, folder)
        say(f"History    {stored:,} rollouts from {len(others)} other kitchens")

        search = client.start_search(task.name, target.name, seed=seed or 0)
        link = signed_in_link(client.http.url, client.http.token or "", search.id)
        say(f"Dashboard  {link}{'' if stay else '  (--stay keeps it up)'}\n")
        for line in search_text.queries(task, _updates(client, search, worker)):
            say(line)
        search = client.search(search.id)
        click.echo(search.model_dump_json() if as_json else f"\n{search_text.result(task, search)}")
        if stay:
            with suppress(KeyboardInterrupt):
                say("\nThe dashboard is up. Ctrl-C stops it and deletes the demo's database.")
                wait_for_all([worker])
    raise SystemExit(search_text.exit_code([search]))


@contextmanager
def _service(folder: Path) -> Iterator[Client]:
    token = secrets.token_urlsafe(24)
    server = Server(Settings(f"sqlite:///{folder / 'evis.db'}", token), "127.0.0.1", 0)
    with server.in_background(), Client(server.url, token) as client:
        yield client


@explained()
def _camera_policy() -> AbstractContextManager[str]:
    from evis_skills.camera.policy import CameraPolicy
    from evis_workers.camera.server import serving

    return serving(CameraPolicy.load(CAMERA_POLICIES["v2"]))


def _recorded_kitchens(shipped: Path) -> list[Context]:
    return [
        Context(name=row.pop("context"), attributes=json.loads(row.pop("attributes")), features=row)
        for row in pl.read_csv(shipped / "contexts.csv").to_dicts()
    ]


def _surveyed(task: Task, kitchen: dict[str, Any], seed: int | None) -> Context:
    """A new context, with its features measured in the simulator."""
    from evis_workers.robocasa.runner import RoboCasaRunner
    from evis_workers.robocasa.survey import survey

    attributes = kitchen | ({} if seed is None else {"seed": seed})
    with closing(RoboCasaRunner()) as runner:
        return Context(
            name=f"layout-{kitchen['layout']:02}", **dict(survey(runner, task, attributes))
        )


def _load_history(client: Client, shipped: Path, kitchens: list[Context], folder: Path) -> int:
    for kitchen in kitchens:
        client.put_context(kitchen.name, kitchen)
    file = folder / "shipped-history.csv"
    rollouts = pl.read_csv(shipped / "rollouts.csv", infer_schema=False)
    rollouts.filter(pl.col("context").is_in([each.name for each in kitchens])).write_csv(file)
    return client.import_file(file, shipped.name).stored


def _updates(client: Client, search: Search, worker: Future[int]) -> Iterator[Search]:
    """As `Client.follow`, but it stops with the worker's error if the worker dies."""
    while not search.settled:
        if worker.done():
            worker.result()
        search = client.search(search.id, wait=1, after=search.revision)
        yield search
