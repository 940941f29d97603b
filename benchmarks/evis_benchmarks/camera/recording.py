"""Records a table for the search benchmark: the same poses, run in each of some kitchens."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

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

RUNS = 10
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


def record(policy: CameraPolicy, poses: int, job: tuple[Task, int]) -> Kitchen:
    """A layout, in the style of its number. The scene is the seed's own, reachable or not."""
    task, layout = job
    name = f"kitchen-{layout:02}"
    attributes = {"layout": layout, "style": layout, "seed": 50 * layout, "assets": "stand-in"}
    with serving(policy) as url, closing(policy_at(url)) as client:
        skill = CameraSkill(client, task.policy)
        with closing(RoboCasaRunner(lambda _: skill, cameras=True)) as runner:
            scene = runner.scene(task.setup, attributes)
            stages = runner.stages(task.setup, task.stages)

            def runs(
                number: int, pose: Pose, goes_on: Callable[[list[str]], bool]
            ) -> Iterator[Row]:
                outcomes: list[str] = []
                while len(outcomes) < RUNS and goes_on(outcomes):
                    seed = 10**6 * layout + RUNS * number + len(outcomes)
                    episode = Episode(scene, seed).run(pose, stages)
                    outcomes.append(episode.outcome)
                    ended = {
                        "outcome": episode.outcome,
                        "stages_completed": episode.stages_completed,
                    }
                    yield {"context": name} | pose._asdict() | ended

            space = Space(task.space, poses)
            starts = [
                Pose.of(dict(zip(space.names, row, strict=True)))
                for row in space.candidates.tolist()
            ]
            tried = map(partial(runs, goes_on=might_be_reliable), range(poses), starts)
            default = Pose(*(round(value, 4) + 0.0 for value in scene.own_start))
            return Kitchen(
                [{"context": name, "attributes": json.dumps(attributes)} | measure(scene)],
                [row for rows in tried for row in rows],
                list(runs(poses, default, lambda _: True)),
            )


def append(kitchen: Kitchen, folder: Path) -> None:
    """Add a kitchen to the folder's tables, so that a recording that is cut off can go on."""
    # Its context comes last, since that is what marks it as recorded.
    for table, rows in reversed(kitchen._asdict().items()):
        with (folder / f"{table.replace('_', '-')}.csv").open("a", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            writer.writerows(rows)


def unrecorded(folder: Path, layouts: Iterable[int]) -> list[int]:
    file = folder / "contexts.csv"
    rows = csv.DictReader(file.read_text().splitlines() if file.exists() else [])
    done = {json.loads(row["attributes"])["layout"] for row in rows}
    return [layout for layout in dict.fromkeys(layouts) if layout not in done]
