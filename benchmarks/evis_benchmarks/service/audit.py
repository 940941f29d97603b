"""What must be true of a database after any run, however badly it went."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import get_args

from evis import Client, Rollout, Search
from evis.models.costs import Grouping
from evis_search.evidence import is_free
from evis_search.history import OUTCOMES


def _faults_of(search: Search, rollouts: list[Rollout]) -> Iterator[str]:
    budgeted = [each for each in rollouts if each.purpose != "confirmation"]
    queries = [each for each in budgeted if not is_free(each.purpose, OUTCOMES[each.outcome])]
    if search.status not in {"accepted", "abstained"}:
        yield f"is {search.status}"
    if not len(queries) == search.queries <= search.budget:
        yield f"has {len(queries)} queries stored, {search.queries} counted, of {search.budget}"
    if len({rollout.seed for rollout in rollouts}) < len(rollouts):
        yield "stored a trial twice"
    if search.evidence is not None:
        support = sum(
            (rollout.purpose, rollout.outcome, rollout.configuration)
            == ("qualification", "success", search.configuration)
            for rollout in rollouts
        )
        if support < search.evidence.successes:
            yield f"claims {search.evidence.successes} successes and stored {support}"


def audit(client: Client, acknowledged: Mapping[int, tuple[int, int, str]]) -> list[str]:
    """Every broken promise. ``acknowledged`` maps a rollout id to (search, seed, outcome)."""
    stored = {rollout.id: rollout for rollout in client.rollouts() if rollout.search}
    faults = [
        f"rollout {key} was acknowledged as {told} and is not stored so"
        for key, told in acknowledged.items()
        if key not in stored or (stored[key].search, stored[key].seed, stored[key].outcome) != told
    ]
    searches = [client.search(summary.id) for summary in client.searches()]
    for search in searches:
        own = [rollout for rollout in stored.values() if rollout.search == search.id]
        faults += [f"search {search.id} {fault}" for fault in _faults_of(search, own)]

    expected = {
        "queries": sum(search.queries for search in searches),
        "lost": sum(search.cost.lost for search in searches),
        "seconds": sum(search.cost.seconds for search in searches),
        "rollout seconds": sum(rollout.timings.total or 0 for rollout in stored.values()),
    }
    for view in get_args(Grouping):
        summed: Counter[str] = Counter()
        for line in client.costs(view).items:
            amounts = (
                line.queries,
                line.lost.rollouts,
                line.seconds,
                line.seconds - line.lost.seconds,
            )
            summed.update(dict(zip(expected, amounts, strict=True)))
        faults += [
            f"costs by {view} have {summed[name]} {name}, not {amount}"
            for name, amount in expected.items()
            if not math.isclose(summed[name], amount, abs_tol=1e-6)
        ]
    return faults
