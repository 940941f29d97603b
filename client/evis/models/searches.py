"""Searches, and collections of history."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from evis import limits
from evis.models.base import Name, Names, Outcome, Purpose, Reply, Request, Seed

Method = Literal["evis-bayes", "evis", "evis-fixed", "history-reuse", "sobol"]
Status = Literal["running", "paused", "accepted", "abstained", "cancelled"]
AnswerState = Literal["current", "superseded", "withdrawn"]


class MofN(Request):
    """Accept a start that succeeds in m of n fresh trials."""

    m: int = Field(ge=1, le=limits.BUDGET)
    n: int = Field(ge=1, le=limits.BUDGET)

    @model_validator(mode="after")
    def _is_reachable(self) -> Self:
        if self.m > self.n:
            raise ValueError(f"m ({self.m}) cannot exceed n ({self.n}): lower m or raise n")
        return self


class Certificate(Request):
    """Accept a start shown to succeed at this rate or better, with this confidence."""

    success_rate: float = Field(gt=0, lt=1)
    confidence: float = Field(0.95, gt=0, lt=1)


def _kind_of_rule(rule: Any) -> str:
    if isinstance(rule, str):
        return "named"
    fields = rule if isinstance(rule, dict) else getattr(rule, "__dict__", {})
    return "certificate" if "success_rate" in fields or "confidence" in fields else "m-of-n"


Qualification = Annotated[
    Annotated[MofN, Tag("m-of-n")]
    | Annotated[Certificate, Tag("certificate")]
    | Annotated[Literal["adaptive"], Tag("named")],
    Discriminator(_kind_of_rule),
]


class SearchOptions(Request):
    budget: int | None = Field(
        None, ge=1, le=limits.BUDGET, description="Most queries to spend: 20 under 5-of-6."
    )
    qualification: Qualification | None = Field(
        default_factory=lambda: MofN(m=5, n=6),
        description="5-of-6 when left out. Adaptive takes as few fresh trials as the task's "
        "evidence allows. Null accepts the first success unchecked.",
    )
    method: Method = "evis-bayes"
    seed: Seed = 0
    history: Names | None = Field(None, description="Contexts to learn from. All when left out.")
    parallelism: int = Field(
        1, ge=1, le=limits.BUDGET, description="Above 1, also run trials that may prove needless."
    )
    confirmations: int = Field(
        0, ge=0, le=limits.BUDGET, description="Rollouts of the answer, outside the budget."
    )
    max_infeasible: int | None = Field(
        None,
        ge=1,
        le=limits.CANDIDATES,
        description="Abstain after failing to park at this many starts: twice the budget.",
    )


class SearchRequest(SearchOptions):
    task: Name
    context: Name
    key: Name | None = Field(None, description="Asking again with one key gives the same search.")


class Evidence(Reply):
    """The answer's fresh trials, and the lower bound on its success rate that they support."""

    successes: int
    trials: int
    errors: int = Field(0, description="Tries that broke off. The bound counts them as failures.")
    lower_bound: float = Field(description="It holds over all the starts that the search tried.")
    confidence: float
    certified: bool
    chance_reliable: float | None = Field(
        None,
        description="Under adaptive qualification, the chance that it succeeds at least 80% of "
        "the time. Unlike the bound, it draws on the task's history.",
    )


class Confirmation(Reply):
    requested: int
    trials: int
    successes: int


class Cost(Reply):
    """Counts of what a search spent. Discovery and qualification add up to its queries."""

    discovery: int
    qualification: int
    confirmation: int
    infeasible: int = Field(description="Starts dropped in discovery, at no query.")
    lost: int = Field(description="Errors and lost leases.")
    seconds: float = Field(description="Robot or simulator time, lost work included.")


class LinkedTask(Reply):
    """Another task whose history guided a search."""

    task: str
    rollouts: int
    weight: float = Field(description="From 0 to 1, how well it has predicted this task.")


class Trial(Reply):
    number: int
    purpose: Purpose
    configuration: dict[str, float]
    seed: int
    reason: str = Field(description="Why this start was chosen.")
    probability: float | None = Field(description="The method's belief in it, if it states one.")
    state: Literal["queued", "leased", "done", "withdrawn"]
    outcome: Outcome | None
    stages_completed: int | None
    rollout: int | None
    has_video: bool
    is_free: bool = Field(False, description="An infeasible discovery, which costs no query.")


class SearchSummary(Reply):
    id: int
    task: str
    context: str
    method: Method
    status: Status
    queries: int
    budget: int
    configuration: dict[str, float] | None = Field(description="The answer, once accepted.")
    evidence: Evidence | None
    reason: str | None = Field(description="Why it abstained, paused, stopped or is not served.")
    unqualified_best_guess: dict[str, float] | None
    qualification: Qualification | None
    seed: int
    history_size: int = Field(description="Stored rollouts that it learned from.")
    learned_from: list[LinkedTask] = Field([], description="The other tasks among those.")
    cost: Cost
    created_at: datetime
    ended_at: datetime | None
    revision: int = Field(description="Grows with every change.")


class Search(SearchSummary):
    history: list[str] | None = Field(None, description="The contexts that it was held to.")
    parallelism: int = 1
    max_infeasible: int | None = None
    confirmation: Confirmation
    trials: list[Trial]
    answer: int | None = Field(description="The id of the answer that it made, if it made one.")
    answer_state: AnswerState | None

    @property
    def settled(self) -> bool:
        """Whether nothing more will happen unless someone resumes it."""
        confirming = any(
            trial.purpose == "confirmation" and trial.state in {"queued", "leased"}
            for trial in self.trials
        )
        return self.status != "running" and not confirming


class Expectation(Reply):
    """What history alone expected of each candidate of a search."""

    candidates: list[dict[str, float]]
    expected_success: list[float] | None


class CollectionRequest(Request):
    """Record history: run poses that fill the task's space evenly."""

    task: Name
    context: Name
    poses: int = Field(48, ge=1, le=limits.CANDIDATES)
    repeats: int = Field(1, ge=1, le=limits.BUDGET, description="Rollouts of every pose.")
    extra_repeats: int = Field(
        0, ge=0, le=limits.BUDGET, description="More rollouts of each pose that succeeded in those."
    )
    seed: Seed = 0

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if self.poses * (self.repeats + self.extra_repeats) > limits.COLLECTED_ROLLOUTS:
            raise ValueError(
                f"more than {limits.COLLECTED_ROLLOUTS} rollouts: ask for fewer poses or repeats"
            )
        return self


class Collection(Reply):
    id: int
    task: str
    context: str
    status: Literal["running", "paused", "finished", "cancelled"]
    reason: str | None
    planned: int
    done: int
    successes: int
    revision: int

    @property
    def settled(self) -> bool:
        return self.status != "running"
