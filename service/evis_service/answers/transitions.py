"""Each change of an answer's state, with its record. The caller holds the task's lock."""

import logging
from dataclasses import asdict

from sqlalchemy import Connection

from evis.models.answers import Cause
from evis_search import Certificate, strength
from evis_service import catalog, clock, pools
from evis_service.answers import rules
from evis_storage import answers, rollouts, rows, schema, searches
from evis_storage.answers import AnswerRow
from evis_storage.searches import SearchRow

# Withdrawals that rest on rollouts, and so can be undone by voiding or restoring some.
BY_EVIDENCE = ("refuted", "void")

log = logging.getLogger(__name__)


def record(
    connection: Connection, answer: AnswerRow, event: str, reason: str, cause: Cause | None = None
) -> None:
    """Save the answer as it now is, and why."""
    answers.save(connection, answer)
    change = {"event": event, "cause": cause, "reason": reason, "at": clock.now()}
    rows.add(connection, schema.answer_changes, answer_id=answer.id, **change)


def accept(connection: Connection, search: SearchRow) -> str | None:
    """Make a search's qualified pose the answer, or return why it is not."""
    rule = rules.rule(search.qualification)
    old = answers.newest(connection, search.task_id, search.context_id)
    if old and old.state == "current" and not strength.meets(rule, rules.passed(old)):
        return f"Robots are not given it: the current answer has passed {rules.passed(old)}."
    task = catalog.find_task(connection, search.task)
    # A site cancels the searches whose starts it blocks, so only the task is left to check.
    if task.pool_id != search.pool_id:
        assert search.answer is not None
        if why := rules.why_outside(search.answer, pools.get(connection.engine, task.pool_id)):
            return f"Robots are not given it. {why}"
    if old and old.state == "current":
        old.state, old.reason = (
            "superseded",
            f"Search {search.id} found the answer that replaced it.",
        )
        record(connection, old, "superseded", old.reason)
    here = {"task_id": search.task_id, "context_id": search.context_id}
    last = rollouts.last_id(connection, task_id=search.task_id)
    fields = {"search_id": search.id, "state": "current", "accepted_after": last, "judged": True}
    new = answers.get(connection, rows.add(connection, schema.answers, **here, **fields))
    assert new is not None
    record(connection, new, "accepted", f"Search {search.id} qualified it.")
    return None


def certify(connection: Connection, answer: AnswerRow, certificate: Certificate) -> None:
    answer.certificate = asdict(certificate)
    runs = f"{answer.fresh_successes:,} of {answer.fresh_runs:,} later runs"
    record(connection, answer, "certified", f"{runs} succeeded, which earns {certificate}.")


def withdraw(
    connection: Connection, answer: AnswerRow, cause: Cause, reason: str, changed_after: int = 0
) -> None:
    """Stop serving a context's newest answer. One that evidence withdrew is now out for good.

    Searches there will leave out that context's rollouts up to the id ``changed_after``.
    """
    was_served = answer.state == "current"
    if not was_served and answer.cause not in BY_EVIDENCE:
        return
    answer.changed_after = max(answer.changed_after, changed_after)
    if reason == answer.reason:
        answers.save(connection, answer)
        return
    answer.state, answer.cause, answer.reason = "withdrawn", cause, reason
    record(connection, answer, "withdrawn", reason, cause if was_served else None)
    if was_served:
        searches.release_holds(connection, task_id=answer.task_id, context_id=answer.context_id)
        log.warning("Withdrew an answer", extra={"action": "withdraw", "answer": answer.id})


def reinstate(connection: Connection, answer: AnswerRow) -> None:
    answer.state, answer.cause, answer.reason = "current", None, None
    record(connection, answer, "reinstated", "The rollouts that now count do not refute it.")
