"""A task and small files for tests of import and export."""

import tempfile
from pathlib import Path

from evis import TaskSpec
from evis.models.imports import ImportOptions
from evis_service.history.imports.isolation import Job, read

SPACE = [
    {"name": "x", "low": -0.7, "high": 0.7, "unit": "m"},
    {"name": "y", "low": 0.35, "high": 0.95, "unit": "m"},
    {"name": "yaw", "low": -0.7, "high": 0.7, "unit": "rad"},
]
DRAWER = TaskSpec(policy="scripted-1", stages=["open"], space=SPACE)
TWO_STAGES = DRAWER.model_copy(update={"stages": ["open", "fetch"]})

HEADER = "context,x,y,yaw,success\n"
LOG = HEADER + "a,0.1,0.5,0,1\na,0.1,0.5,0,1\nb,-0.25,0.6,0.5,0\n"
ROLLOUTS = [
    ("a", [0.1, 0.5, 0], "success"),
    ("a", [0.1, 0.5, 0], "success"),
    ("b", [-0.25, 0.6, 0.5], "failure"),
]


def saved(folder, content, name="log.csv"):
    file = folder / name
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def converted(folder, content, task=DRAWER, poses=None, contexts=None, **options):
    """The table of rollouts and the findings, with no service."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    for name, given in {"file": content, "poses": poses, "contexts": contexts}.items():
        if given is not None:
            saved(folder, given, name)
    return read(Job(options=ImportOptions(task="drawer", **options), task=task), folder)


def rollouts_in(table):
    rows = table.select("context", "coordinates", "outcome").rows()
    return [(context, list(point.values()), outcome) for context, point, outcome in rows]


def stored(client, task="drawer"):
    return [(r.context, list(r.configuration.values()), r.outcome) for r in client.rollouts(task)]
