"""What rollouts cost, and how much history there is."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from evis.models.base import Page, Reply
from evis.models.tasks import Dimension

Grouping = Literal["task", "context", "method", "worker", "day"]
Sorting = Literal[
    "name",
    "queries",
    "discovery",
    "qualification",
    "confirmation",
    "infeasible",
    "lost",
    "collected",
    "seconds",
    "accepted",
    "queries_per_answer",
    "saving",
]

MOST_RATE = 1e9


class Spending(Reply):
    rollouts: int
    seconds: float = Field(description="Robot or simulator time.")
    money: float | None = Field(description="That time at the hourly rate, if one was given.")


class Saving(Reply):
    """What accepted and abstained searches left of their budgets."""

    budget: int = Field(description="The sum of their budgets.")
    queries: int = Field(description="The part of it that they did not spend.")
    share: float
    seconds: float = Field(description="An estimate: those queries at the mean time of a query.")
    money: float | None


class CostLine(Reply):
    """The cost of one task, context, method, worker or day, or of all of them."""

    name: str
    queries: int = Field(description="Discovery and qualification.")
    seconds: float = Field(description="Every kind of work but imported history and production.")
    money: float | None
    discovery: Spending
    qualification: Spending
    confirmation: Spending
    infeasible: Spending = Field(description="Starts in discovery where the robot could not park.")
    lost: Spending = Field(description="Errors, and leases that ran out or were handed back.")
    collected: Spending = Field(description="History that workers recorded.")
    imported: Spending = Field(description="History that ran outside EVIS.")
    production: Spending = Field(description="Robots' real runs.")
    accepted: int
    abstained: int
    queries_per_answer: float | None = Field(description="All queries over accepted searches.")
    saving: Saving | None = Field(description="Null for a worker, or until a search has ended.")


class Costs(Page[CostLine]):
    """Lines in the order asked for: by default that of their names, but days newest first."""

    group_by: Grouping
    total: CostLine = Field(description="Over every page.")


class HistoryBand(Reply):
    """Ended searches of one method and rule that learned from about as many rollouts."""

    method: str
    rule: str = Field(description="Such as 5-of-6, or adaptive, certified or unchecked.")
    least_history: int
    most_history: int
    accepted: int
    abstained: int
    queries: int
    queries_per_search: float
    queries_per_answer: float | None


class CostByHistory(Reply):
    items: list[HistoryBand]


class Coverage(Reply):
    """The stored rollouts of a task in one context, whatever their purpose."""

    name: str
    rollouts: int
    successes: int
    failures: int
    infeasible: int
    imported: int
    accepted: int = Field(description="Accepted searches, qualified or not.")


class TaskCoverage(Coverage):
    """The stored rollouts of a task in all its contexts."""

    contexts: int
    answers: int = Field(description="Contexts that have a current answer.")
    retired_at: datetime | None
    policy: str
    stages: list[str]
    space: list[Dimension]
