"""Workers, the leases that they hold and the reports that they send."""

from datetime import datetime
from typing import Literal

from pydantic import Field, JsonValue

from evis import limits
from evis.models.base import Name, Names, Number, Outcome, Purpose, Reply, Request, Text
from evis.models.rollouts import Observations
from evis.models.sites import MapPose
from evis.models.tasks import Dimension


class WorkerSpec(Request):
    name: Name
    tasks: Names = Field(min_length=1)
    contexts: Names | None = Field(None, description="Where it can run. Anywhere when left out.")
    policy: Text | None = Field(None, description="If given, must be the policy of its tasks.")
    assets: Text | None = Field(None, description="It gets no context that has other assets.")
    lease_seconds: float | None = Field(
        None, ge=0.1, le=limits.LEASE_SECONDS, description="How long it may stay silent."
    )


Health = Literal["idle", "busy", "failing", "lost", "stopped"]


class Activity(Reply):
    """The rollout that a worker is running."""

    search: int = Field(description="Or the collection, if the purpose is history.")
    task: str
    context: str
    purpose: Purpose
    started_at: datetime


class Worker(Reply):
    id: str
    name: str
    tasks: list[str]
    health: Health = Field(
        description="Failing: its last attempt gave no result. Lost: it has not been heard for "
        "about a minute. Stopped: it said that it was leaving."
    )
    running: Activity | None = None
    last_seen_at: datetime
    last_error: str | None
    last_error_at: datetime | None


class Lease(Reply):
    """One rollout to run, with all that is needed to run it."""

    id: str
    search: int
    task: str
    context: str
    configuration: dict[str, float]
    map_pose: MapPose | None = Field(None, description="The same, if its site has a fixture.")
    seed: int
    purpose: Purpose
    expires_at: datetime
    lease_seconds: float = Field(description="Each heartbeat extends the lease by this much.")
    policy: str
    stages: list[str]
    space: list[Dimension]
    setup: dict[str, JsonValue]
    attributes: dict[str, JsonValue]


class Heartbeat(Reply):
    expires_at: datetime
    wanted: bool = Field(description="False once the search has ended. A report is still stored.")


class Report(Observations):
    """How a rollout ended. `error` is for a broken worker, simulator or policy server."""

    outcome: Outcome | Literal["error"]
    message: Text | None = None
    features: dict[Name, Number] = Field(
        default={},
        max_length=limits.FEATURES,
        description="As measured in the context. They are stored if it has none.",
    )
    unrelated: bool = Field(
        False, description="Of an error: it had nothing to do with the pose, so hides no failure."
    )


class Receipt(Reply):
    rollout: int | None = Field(description="The stored rollout. An error stores none.")
