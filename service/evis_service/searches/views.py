"""Stored searches and collections, as the wire models show them."""

from collections.abc import Container
from typing import Any

from sqlalchemy import Connection

from evis.models.searches import Collection, Search
from evis_search.evidence import is_free
from evis_search.history import OUTCOMES
from evis_service import pools, refusals
from evis_service.searches.state import trial_seed
from evis_storage import answers, contexts, searches
from evis_storage.searches import SearchRow


def find(connection: Connection, kind: type[Search | Collection], key: int) -> SearchRow:
    row = searches.get(connection, key)
    if row is None or row.is_collection != (kind is Collection):
        raise refusals.unknown(kind.__name__.lower(), key)
    return row


def seen_within(search: Search, allowed: Container[str] | None) -> Search:
    """A robot is not told the names of contexts in which it may not act."""
    if allowed is None or search.history is None:
        return search
    return search.model_copy(update={"history": [c for c in search.history if c in allowed]})


def summary(row: SearchRow) -> dict[str, Any]:
    """The fields of a `SearchSummary`, among others that it ignores."""
    return vars(row) | {
        "queries": row.queries,
        "configuration": row.answer,
        "learned_from": row.linked or [],
        "unqualified_best_guess": row.best_guess,
        "cost": {
            "discovery": row.discovery_queries,
            "qualification": row.qualification_queries,
            "confirmation": row.confirmation_rollouts,
            "infeasible": row.infeasible_rollouts,
            "lost": row.lost_rollouts,
            "seconds": row.seconds,
        },
    }


def details(connection: Connection, row: SearchRow) -> dict[str, Any]:
    """The fields of a `Search` or a `Collection`."""
    if row.is_collection:
        progress = {"planned": row.trial_count, "done": row.history_rollouts}
        return vars(row) | progress | {"successes": searches.count_successes(connection, row.id)}
    pool = pools.get(connection.engine, row.pool_id)
    trials = [
        {
            **trial,
            "configuration": pool.configuration(trial["candidate"]),
            "seed": trial_seed(row.first_trial_seed, trial["number"]),
            "rollout": trial["rollout_id"],
            "is_free": is_free(trial["purpose"], OUTCOMES.get(trial["outcome"])),
        }
        for trial in searches.trials_of(connection, row.id)
    ]
    confirmed = [t["outcome"] for t in trials if t["purpose"] == "confirmation" and t["outcome"]]
    counts = {
        "requested": row.confirmations,
        "trials": len(confirmed),
        "successes": confirmed.count("success"),
    }
    answer = answers.of_search(connection, row.id) if row.answer else None
    made = {"answer": answer and answer.id, "answer_state": answer and answer.state}
    history = None
    if row.history_context_ids is not None:
        history = sorted(c.name for c in contexts.among(connection, "id", row.history_context_ids))
    return summary(row) | made | {"confirmation": counts, "trials": trials, "history": history}
