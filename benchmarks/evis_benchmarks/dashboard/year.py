"""A made-up year of searches, written straight into the tables: running them would take hours.

Each search has 8 rollouts and a context of its own, which gives the cost views the most rows.
Trials and leases are left out, since no list or cost view reads them. Names stand in for their
sort keys.
"""

import json
from datetime import date, timedelta

from sqlalchemy import Connection, text

WORKERS = 1000
DAYS = 365
# Tasks 1, 2 and 3 have about 99%, 1% and 0.1% of the searches.
_TASK = "CASE WHEN i % 1009 = 0 THEN 3 WHEN i % 101 = 0 THEN 2 ELSE 1 END"
_METHOD = "CASE WHEN i % 7 = 0 THEN 'evis' ELSE 'evis-bayes' END"
_CONTEXT = "'kitchen-' || (i * 7919 % 1000003)"
_EVIDENCE = {"successes": 5, "trials": 6, "lower_bound": 0.41, "confidence": 0.95}
_FIRST_DAY = date(2026, 1, 1)


def _counting_to(last: int) -> str:
    start = "SELECT CAST(1 AS BIGINT)"
    return f"WITH RECURSIVE n(i) AS ({start} UNION ALL SELECT i + 1 FROM n WHERE i < {last})"


def write(connection: Connection, searches: int) -> None:
    """The database must hold three tasks over x, y and yaw, and nothing else."""

    def insert(table: str, source: str, **columns: object) -> None:
        names, values = ", ".join(columns), ", ".join(map(str, columns.values()))
        statement = f"INSERT INTO {table} ({names}) {_counting_to(searches)} SELECT {values} FROM "
        connection.execute(text(statement + source))

    moment = f"'{_FIRST_DAY} 12:00:00'"
    insert(
        "contexts",
        "n",
        id="i",
        name=_CONTEXT,
        sort_key=_CONTEXT,
        attributes="'{}'",
        features="'{}'",
    )
    target = {"task_id": _TASK, "context_id": "i", "created_at": moment}
    insert(
        "searches",
        "n",
        **target,
        id="i",
        pool_id=_TASK,
        method=_METHOD,
        budget=20,
        seed=0,
        first_trial_seed=0,
        status="'accepted'",
        answer=f"'{json.dumps({'x': 0, 'y': 0.5, 'yaw': 0})}'",
        evidence=f"'{json.dumps(_EVIDENCE | {'certified': False})}'",
        discovery_queries=2,
        qualification_queries=6,
        seconds=480,
    )
    eight = " UNION ALL ".join(f"SELECT {number} AS number" for number in range(8))
    insert(
        "rollouts",
        f"n CROSS JOIN ({eight}) AS eight",
        **target,
        search_id="i",
        coordinates="'[0.' || (i % 70) || ',0.5,0.' || number || ']'",
        outcome="CASE WHEN number % 4 = 0 THEN 'failure' ELSE 'success' END",
        purpose="CASE WHEN number < 2 THEN 'discovery' ELSE 'qualification' END",
    )

    days = (_FIRST_DAY + timedelta(day) for day in range(DAYS))
    day = " ".join(f"WHEN {number} THEN '{day}'" for number, day in enumerate(days))
    names = {
        "context": _CONTEXT,
        "method": _METHOD,
        "worker": f"'worker-' || (i % {WORKERS})",
        "day": f"CASE i % {DAYS} {day} END",
        "history": f"{_METHOD} || ' ' || (10 + i % 11) || ' 5-of-6'",
    }
    each = {"discovery": 2, "qualification": 6, "successes": 6, "failures": 2}
    each |= {"discovery_seconds": 120, "qualification_seconds": 360}
    each |= {"accepted": 1, "finished_queries": 8, "finished_budget": 20}
    sums = {column: f"count(*) * {amount}" for column, amount in each.items()}
    for axis, name in names.items():
        keys = {
            "task_id": _TASK,
            "name": name,
            "sort_key": name,
            "axis": f"'{axis}'",
            "spent": "TRUE",
        }
        insert("cost_sums", "n GROUP BY 1, 2", **keys, **sums)
