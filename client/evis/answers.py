"""The client's calls for answers: a robot's, and those of the operator who watches over them."""

import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from evis.errors import NoAnswer, NotFound, StillSearching, Unavailable
from evis.models.answers import (
    Answer,
    AnswerRecord,
    ContextAnswer,
    InitiationRequest,
    ProductionRun,
    RunReceipt,
    Void,
    VoidRequest,
)
from evis.models.base import Outcome, Page
from evis.models.searches import Search
from evis.production import UnsentRuns
from evis.searches import SearchCalls
from evis.transport import path


def _initiation(task: str, context: str) -> str:
    return path("tasks", task, "contexts", context, "initiation")


class AnswerCalls(SearchCalls):
    def initiation(self, task: str, context: str) -> Answer:
        """The current answer, at no cost. Raises `NotFound` if there is none."""
        return self.http.call(Answer, "GET", _initiation(task, context))

    def request_initiation(self, task: str, context: str, **options: Any) -> Answer | Search:
        """At once, the current answer if it meets the rule asked for, or else the shared search.

        The options are the fields of `InitiationRequest`.
        """
        reply = self.http.send("POST", _initiation(task, context), InitiationRequest(**options))
        return (Answer if reply.status == 200 else Search).model_validate_json(reply.data)

    def qualified_pose(
        self, task: str, context: str, *, timeout: float = 600, **options: Any
    ) -> dict[str, float]:
        """The configuration of `qualified_answer`."""
        return self.qualified_answer(task, context, timeout=timeout, **options).configuration

    def qualified_answer(
        self, task: str, context: str, *, timeout: float = 600, **options: Any
    ) -> Answer:
        """A start that has passed the rule asked for, after waiting for a search if need be.

        Raises:
            NoAnswer: if that search abstains, pauses or is cancelled, or if the last one abstained.
            StillSearching: if it has not ended within ``timeout`` seconds.
        """
        deadline = time.monotonic() + timeout
        # Runs that are still on this robot may be the ones that refute the answer.
        with suppress(Unavailable):
            UnsentRuns(self.http).send(of_any_token=False)
        while isinstance(found := self.request_initiation(task, context, **options), Search):
            search = self.wait(found.id, deadline - time.monotonic())
            _check_accepted(search, timeout)
            try:
                answer = self.initiation(task, context)
            except NotFound as error:
                raise NoAnswer(search.reason or str(error)) from None
            if answer.search == search.id:
                return answer
        return found

    def report_run(
        self,
        task: str,
        context: str,
        configuration: Mapping[str, float],
        outcome: Outcome | bool,
        **details: Any,
    ) -> RunReceipt | None:
        """Report a real run. While the service is away it is kept on disk, and this gives None.

        The details are the other fields of `ProductionRun`.
        """
        words: dict[object, str] = {True: "success", False: "failure"}
        stated = {"configuration": configuration, "outcome": words.get(outcome, outcome)}
        run = ProductionRun.model_validate(details | stated)
        run.key = run.key or secrets.token_hex(16)
        return UnsentRuns(self.http).report(task, context, run)

    def send_runs(self) -> int:
        """Send the runs that were kept while the service was away, and return how many."""
        return UnsentRuns(self.http).send(of_any_token=True)

    def withdraw(self, task: str, context: str, reason: str | None = None) -> Answer:
        """Stop serving the current answer."""
        return self.http.call(Answer, "DELETE", _initiation(task, context), reason=reason)

    def answers(self, task: str, attention: bool = False) -> Iterator[ContextAnswer]:
        """Every context, with or without an answer, or only those that need attention."""
        return self.http.items(Page[ContextAnswer], "tasks", task, "answers", attention=attention)

    def answers_in(self, task: str, context: str) -> Iterator[Answer]:
        """Every answer that the task has had in the context, newest first."""
        return self.http.items(Page[Answer], "tasks", task, "contexts", context, "answers")

    def answer(self, answer_id: int) -> AnswerRecord:
        return self.http.call(AnswerRecord, "GET", path("answers", answer_id))

    def void(self, **selection: Any) -> Void:
        """Take rollouts out of history and evidence. They are chosen as in `VoidRequest`."""
        return self.http.call(Void, "POST", path("voids"), VoidRequest(**selection))

    def voids(self) -> Iterator[Void]:
        return self.http.items(Page[Void], "voids")

    def undo_void(self, void_id: int) -> Void:
        return self.http.call(Void, "DELETE", path("voids", void_id))


def _check_accepted(search: Search, timeout: float) -> None:
    if search.status == "running":
        is_served = any(trial.state != "queued" for trial in search.trials)
        raise StillSearching(
            f"Search {search.id} has not ended in {timeout:g} s, "
            + (f"after {search.queries} queries" if is_served else "and no worker has taken it up")
            + ". It goes on: ask again to wait for it."
        )
    if search.status != "accepted":
        remedy = " Nothing more is spent until something changes, or you ask with anew=True."
        message = f"Search {search.id} is {search.status}: {search.reason}"
        raise NoAnswer(message + remedy * (search.status == "abstained"))
