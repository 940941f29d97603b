"""A made-up skill whose rollouts take no time, so that only the service is measured."""

import math
import random
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

import evis_migrations
from evis import Client, Dimension, RolloutRecord, TaskSpec
from evis.models.base import Outcome
from evis_benchmarks.service.processes import Postgres
from evis_storage.database import Database

TASK = "reach"
SPACE = [
    Dimension(name="x", low=-0.7, high=0.7, unit="m"),
    Dimension(name="y", low=0.35, high=0.95, unit="m"),
    Dimension(name="yaw", low=-0.7, high=0.7, unit="rad"),
]


def outcome(context: str, pose: Mapping[str, float], seed: int) -> Outcome:
    """Success is likely near a spot that lies a little differently in each context."""
    shift = random.Random(context).uniform(-0.15, 0.15)
    distance = math.hypot(pose["x"] - shift, 2 * (pose["y"] - 0.6), 0.6 * pose["yaw"])
    chance = 0.97 / (1 + math.exp((distance - 0.4) / 0.05))
    return "success" if random.Random(seed).random() < chance else "failure"


def random_pose(generator: random.Random) -> dict[str, float]:
    return {axis.name: round(generator.uniform(axis.low, axis.high), 4) for axis in SPACE}


def past_rollouts(contexts: int, each: int) -> Iterator[RolloutRecord]:
    generator = random.Random(0)
    for index in range(contexts):
        for _ in range(each):
            context, pose = f"past-{index}", random_pose(generator)
            result = outcome(context, pose, generator.getrandbits(31))
            yield RolloutRecord(task=TASK, context=context, configuration=pose, outcome=result)


def define(client: Client) -> None:
    """The task, with history from other contexts."""
    contexts, each = 12, 48
    client.put_task(TASK, TaskSpec(policy="made-up", space=SPACE))
    for index in range(contexts):
        client.put_context(f"past-{index}")
    client.add_rollouts(past_rollouts(contexts, each))


def new_database(postgres: Postgres | None, file: Path) -> str:
    """The URL of a migrated database: on the server if there is one, or else in the file."""
    url = postgres.new_database() if postgres else f"sqlite:///{file}"
    with closing(Database(url)) as database:
        evis_migrations.upgrade(database)
    return url
