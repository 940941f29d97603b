"""Answers, the production runs that robots report of them, and voids."""

from datetime import datetime
from typing import Literal, Self

from pydantic import AwareDatetime, ConfigDict, Field, model_validator

from evis import limits
from evis.models.base import Configuration, Name, Outcome, Reply, Request, Seconds, Settings, Text
from evis.models.searches import AnswerState, Evidence, MofN, Qualification, SearchOptions
from evis.models.sites import MapPose

Cause = Literal["refuted", "operator", "changed", "outside", "void", "retired"]


class InitiationRequest(SearchOptions):
    qualification: Qualification = Field(
        default_factory=lambda: MofN(m=5, n=6),
        description="The least that the answer must have passed. 5-of-6 when left out.",
    )
    anew: bool = Field(False, description="Search again, though the last search abstained.")


class Runs(Reply):
    runs: int
    successes: int


class Answer(Reply):
    """A pose for a task in a context. Robots are given it while it is `current`."""

    id: int
    task: str
    context: str
    search: int
    state: AnswerState
    cause: Cause | None = Field(description="Of its withdrawal.")
    reason: str | None = Field(description="Why it is no longer current.")
    configuration: dict[str, float]
    map_pose: MapPose | None = Field(None, description="The same, if its site has a fixture.")
    qualification: Qualification = Field(description="The strongest rule that it has passed.")
    evidence: Evidence = Field(
        description="Its qualification trials, with a bound that later runs can raise."
    )
    standard: float = Field(description="The success rate that later runs are tested against.")
    doubt: float = Field(description="Evidence that it has fallen below that: 1 withdraws it.")
    later: Runs = Field(description="Every run of this pose here since it was accepted.")
    production: Runs = Field(description="Those of them that robots reported.")
    accepted_at: datetime


class AnswerChange(Reply):
    event: Literal["accepted", "certified", "superseded", "withdrawn", "reinstated", "recounted"]
    reason: str
    at: datetime


class RunTotals(Reply):
    """How an answer stood after one of its later runs."""

    number: int = Field(description="The runs so far.")
    successes: int
    doubt: float
    at: datetime


class AnswerRecord(Answer):
    changes: list[AnswerChange]
    totals: list[RunTotals] = Field(description="After each recent run, and at even steps before.")


class ContextAnswer(Reply):
    """Where one context stands for a task."""

    context: str
    state: Literal["current", "withdrawn", "searching", "paused", "abstained", "none"]
    reason: str | None
    needs_attention: bool
    configuration: dict[str, float] | None = Field(description="The pose that robots get now.")
    answer: Answer | None = Field(description="The current one, or else the last withdrawn.")
    search: int | None = Field(description="One that is open, or whose abstention holds.")


class ProductionRun(Request):
    """One real run of a robot."""

    configuration: Configuration = Field(description="The pose that the robot was sent to.")
    outcome: Outcome
    key: Name | None = Field(None, description="Unique in its task and context. A repeat is free.")
    stages_completed: int | None = Field(None, ge=0, le=limits.STAGES)
    seconds: Seconds | None = Field(None, description="How long it took.")
    seconds_ago: float = Field(
        0, ge=0, le=limits.AGE_SECONDS, description="For a run that is reported late."
    )


class RunReceipt(Reply):
    rollout: int
    is_served: bool = Field(description="Whether the run's pose is still the current answer.")
    answer: Answer | None = Field(description="The current one, or else the last withdrawn.")


class ContextChange(Request):
    reason: Text | None = None
    attributes: Settings | None = Field(None, description="Its attributes from now on.")


class VoidRequest(Request):
    """The rollouts of a search or a source that match everything else which is given."""

    search: int | None = Field(None, ge=0, lt=2**63)
    source: Text | None = Field(None, description="A worker's name, or a robot token's.")
    task: Name | None = None
    context: Name | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    reason: Text | None = None

    @model_validator(mode="after")
    def _names_whose(self) -> Self:
        if self.search is None and self.source is None:
            raise ValueError("name the search, or the source, whose rollouts are void")
        return self


class Void(VoidRequest):
    model_config = ConfigDict(extra="ignore")

    id: int
    rollouts: int
    created_at: datetime
