"""Answers as the wire models show them."""

from sqlalchemy import Connection

from evis.errors import NotFound
from evis.models.answers import Answer, AnswerRecord
from evis_search import Certificate
from evis_search.qualification import stated_as
from evis_search.watch import anytime_bound
from evis_service import catalog, refusals
from evis_service.answers import rules
from evis_service.sites import goals
from evis_storage import answer_runs, answers
from evis_storage.answers import AnswerRow

_RECENT_TOTALS, _EARLIER_TOTALS = 200, 300


def find_current(connection: Connection, task: str, context: str) -> AnswerRow:
    answer = answers.newest_named(connection, task, context)
    if answer is None:
        catalog.find_task(connection, task)
        catalog.find_context(connection, context)
        raise NotFound(f"No start is qualified for {task!r} in {context!r}. Run a search.", 404)
    if answer.state != "current":
        raise NotFound(f"The answer for {task!r} in {context!r} is withdrawn. {answer.reason}", 404)
    return answer


def show(answer: AnswerRow) -> Answer:
    passed, evidence = rules.passed(answer), answer.evidence
    if answer.certificate and isinstance(passed, Certificate):
        evidence = evidence | {"lower_bound": passed.success_rate, "confidence": passed.confidence}
    bound = anytime_bound(answer.fresh_successes, answer.fresh_runs, evidence["confidence"])
    raised = {
        "lower_bound": max(bound, evidence["lower_bound"]),
        "certified": isinstance(passed, Certificate),
    }
    derived = {
        "search": answer.search_id,
        "map_pose": goals.map_pose(answer, answer.configuration),
        "qualification": stated_as(passed),
        "evidence": evidence | raised,
        "standard": rules.standard(answer),
        "later": {"runs": answer.later_runs, "successes": answer.later_successes},
        "production": {"runs": answer.production_runs, "successes": answer.production_successes},
    }
    return Answer.model_validate(vars(answer) | derived)


def record_of(connection: Connection, answer_id: int) -> AnswerRecord:
    if (answer := answers.get(connection, answer_id)) is None:
        raise refusals.unknown("answer", answer_id)
    recent = max(answer.later_runs - _RECENT_TOTALS, 0)
    earlier = range(recent, 0, -(recent // _EARLIER_TOTALS + 1))
    numbers = [*earlier, *range(recent + 1, answer.later_runs + 1)]
    record = {
        "changes": answers.changes(connection, answer.id),
        "totals": answer_runs.totals_at(connection, answer.id, numbers),
    }
    return AnswerRecord.model_validate(dict(show(answer)) | record)
