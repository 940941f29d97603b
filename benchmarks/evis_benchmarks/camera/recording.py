"""Records a table for the search benchmark: the same poses, run in each of some kitchens."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from evis import Task
from evis_search import Space
from evis_skills.camera.policy import CameraPolicy
from evis_workers.camera.server import serving
from evis_workers.policies.addresses import policy_at
from evis_workers.policies.skill import CameraSkill
from evis_workers.robocasa.episode import Episode
from evis_workers.robocasa.features import measure
from evis_workers.robocasa.frame import Pose
from evis_workers.robocasa.runner import RoboCasaRunner

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene

RUNS = 10
Run = Callable[[Pose, int], Episode]
Row = dict[str, Any]


class Kitchen(NamedTuple):
    """One kitchen's rows of each table, which is named after its field."""

    contexts: list[Row]
    rollouts: list[Row]
    default_starts: list[Row]


def might_be_reliable(outcomes: Sequence[str]) -> bool:
    """Three failures rule out 8 of 10. Two at the start nearly do: a 0.8 pose has a 4% chance."""
    failures = len(outcomes) - outcomes.count("success")
    return failures < (3 if "success" in outcomes else 2)


@contextmanager
def served_in(task: Task, policy: CameraPolicy, layout: int) -> Iterator[tuple["BaseScene", Run]]:
    """The scene, and a way to run the policy in it over the wire, as a worker would."""
    with serving(policy) as url, closing(policy_at(url)) as client:
        skill = CameraSkill(client, task.policy)
        with closing(RoboCasaRunner(lambda _: skill, cameras=True)) as runner:
            scene = runner.scene(task.setup, _attributes(layout))
            stages = runner.stages(task.setup, task.stages)
            yield scene, lambda pose, seed: Episode(scene, seed).run(pose, stages)


def _attributes(layout: int) -> dict[str, Any]:
    """In the style of its number. The objects lie where the seed puts them, in reach or not."""
    return {"layout": layout, "style": layout, "seed": 50 * layout, "assets": "stand-in"}


def name_of(layout: int) -> str:
    return f"kitchen-{layout:02}"


def record(policy: CameraPolicy, poses: int, job: tuple[Task, int]) -> Kitchen:
    task, layout = job
    context = {"context": name_of(layout)}

    def runs(number: int, pose: Pose, goes_on: Callable[[list[str]], bool]) -> Iterator[Row]:
        outcomes: list[str] = []
        while len(outcomes) < RUNS and goes_on(outcomes):
            episode = run(pose, 10**6 * layout + RUNS * number + len(outcomes))
            outcomes.append(episode.outcome)
            ended = {"outcome": episode.outcome, "stages_completed": episode.stages_completed}
            yield context | pose._asdict() | ended

    with served_in(task, policy, layout) as (scene, run):
        starts = map(Pose.of, Space(task.space, poses).configurations())
        tried = map(partial(runs, goes_on=might_be_reliable), range(poses), starts)
        default = Pose(*(round(value, 4) + 0.0 for value in scene.own_start))
        return Kitchen(
            [context | {"attributes": json.dumps(_attributes(layout))} | measure(scene)],
            [row for rows in tried for row in rows],
            list(runs(poses, default, lambda _: True)),
        )


def append(kitchen: Kitchen, folder: Path) -> None:
    """Add a kitchen to the folder's tables, so that a recording that is cut off can go on."""
    # Another recording of the folder may have got there first.
    if json.loads(kitchen.contexts[0]["attributes"])["layout"] in layouts_in(folder):
        return
    # Its context comes last, since that is what marks it as recorded.
    for table, rows in reversed(kitchen._asdict().items()):
        with (folder / f"{table.replace('_', '-')}.csv").open("a", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            writer.writerows(rows)


def layouts_in(folder: Path) -> list[int]:
    file = folder / "contexts.csv"
    rows = csv.DictReader(file.read_text().splitlines() if file.exists() else [])
    return [json.loads(row["attributes"])["layout"] for row in rows]
