"""A robot's request for a pose: the current answer if it is strong enough, or else one search."""

from sqlalchemy import Connection

from evis.models.answers import Answer, InitiationRequest
from evis.models.searches import Search, SearchRequest
from evis_search import Certificate, strength
from evis_search.qualification import Rule, stated_as
from evis_service import catalog, refusals
from evis_service.answers import rules, serving, transitions, watching
from evis_service.searches import starting, views
from evis_service.searches.model_cache import ModelCache
from evis_storage import answers, searches
from evis_storage.database import Database


def look(
    database: Database, task: str, context: str, request: InitiationRequest
) -> Answer | Search | Rule:
    """What there is for the request without changing anything, or else the rule that it needs."""
    with database.read() as connection:
        answer = answers.newest_named(connection, task, context)
    if (
        answer
        and answer.state == "current"
        and strength.meets(rules.passed(answer), _asked(request))
    ):
        return serving.show(answer)
    with database.snapshot() as connection:
        return _find(connection, task, context, request, is_locked=False)


@refusals.again_if_outdated
def obtain(
    database: Database, models: ModelCache, task: str, context: str, request: InitiationRequest
) -> Answer | Search:
    """As `look`, but it certifies the answer if its runs allow, or else starts the search."""

    def find_under_lock(connection: Connection) -> Answer | Search | Rule:
        catalog.locked_task(connection, task)
        return _find(connection, task, context, request, is_locked=True)

    with database.write() as connection:
        needed = find_under_lock(connection)
    if isinstance(needed, Answer | Search):
        return needed
    options = request.model_dump(exclude={"anew"}) | {"qualification": stated_as(needed)}
    wanted = SearchRequest(task=task, context=context, **options)
    prepared = starting.prepare(database, models, wanted)
    with database.write() as connection:
        found = find_under_lock(connection)
        if isinstance(found, Answer | Search):
            return found
        if found != needed:
            raise refusals.Outdated
        search = starting.begin(connection, prepared)
    models.keep(search.id, prepared.model)
    return search


def _asked(request: InitiationRequest) -> Rule:
    return rules.rule(request.model_dump(include={"qualification"})["qualification"])


def _find(
    connection: Connection, name: str, context: str, request: InitiationRequest, *, is_locked: bool
) -> Answer | Search | Rule:
    task, target = catalog.find_in_use(connection, name, context)
    asked = needed = _asked(request)
    answer = answers.newest(connection, task.id, target.id)
    if answer and answer.state == "current":
        if strength.meets(rules.passed(answer), asked):
            return serving.show(answer)
        # A search under a rule that could not replace the answer would be spent for nothing.
        needed = strength.covering(asked, rules.passed(answer))
        if isinstance(needed, Certificate):
            doubt = watching.doubt_under(connection, answer, needed)
            if doubt is not None and not is_locked:
                return needed
            if doubt is not None:
                answer.doubt = doubt
                transitions.certify(connection, answer, needed)
                return serving.show(answer)
    outstanding = searches.outstanding(connection, task.id, [target.id])
    for search in sorted(outstanding, key=lambda search: not search.is_open):
        rule = rules.rule(search.qualification)
        will_do = search.is_open and strength.meets(rule, needed)
        has_failed = search.holds and not request.anew and strength.meets(needed, rule)
        if will_do or has_failed:
            return Search.model_validate(views.details(connection, search))
    return needed
