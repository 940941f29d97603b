"""Stored searches and collections, as the wire models show them."""

from typing import Any

from sqlalchemy import Connection

from evis.models.searches import Collection, Search
from evis_service import refusals
from evis_service.pools import Pools
from evis_service.searches.state import trial_seed
from evis_storage import searches
from evis_storage.database import Record


def find_search(connection: Connection, search_id: int) -> Record:
    row = searches.get(connection, search_id)
    if row is None or row.method == searches.COLLECT:
        raise refusals.unknown("search", search_id)
    return row


def find_collection(connection: Connection, collection_id: int) -> Record:
    row = searches.get(connection, collection_id)
    if row is None or row.method != searches.COLLECT:
        raise refusals.unknown("collection", collection_id)
    return row


def summary(row: Record) -> dict[str, Any]:
    """The fields of a `SearchSummary`, among others that it ignores."""
    return row._asdict() | {
        "queries": row.discovery_queries + row.qualification_queries,
        "configuration": row.answer,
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


def search(connection: Connection, pools: Pools, search_id: int) -> Search:
    row = find_search(connection, search_id)
    pool = pools.get(row.pool_id)
    trials = searches.trials_of(connection, search_id)
    confirmed = [t.outcome for t in trials if t.purpose == "confirmation" and t.outcome]
    details = {
        "confirmation": {
            "requested": row.confirmations,
            "trials": len(confirmed),
            "successes": confirmed.count("success"),
        },
        "trials": [
            trial._asdict()
            | {
                "configuration": pool.configuration(trial.candidate),
                "seed": trial_seed(row.first_trial_seed, trial.number),
                "rollout": trial.rollout_id,
            }
            for trial in trials
        ],
    }
    return Search.model_validate(summary(row) | details)


def collection(connection: Connection, collection_id: int) -> Collection:
    row = find_collection(connection, collection_id)
    return Collection(
        **row._asdict(),
        planned=row.trial_count,
        done=row.history_rollouts,
        successes=searches.count_successes(connection, collection_id),
    )
