"""Which of the service's tasks a RoboCasa worker can run."""

from collections.abc import Callable, Sequence

from evis.client import Client
from evis.errors import EvisError
from evis.models.tasks import Task
from evis_workers.errors import NotReady
from evis_workers.policies.contract import Needs
from evis_workers.policies.identity import check_fit, is_its_makers_server
from evis_workers.robocasa.frame import Pose
from evis_workers.robocasa.runner import RoboCasaRunner, identity
from evis_workers.robocasa.setup import Setup
from evis_workers.robocasa.skills.catalog import Catalog
from evis_workers.worker.options import Options

_REASONS_SHOWN = 5


def runnable(client: Client, named: Sequence[str], check: Callable[[Task], None]) -> list[Task]:
    """The named tasks, which must all pass ``check``; with no names, any that pass."""
    passed, reasons = [], []
    for task in map(client.task, named) if named else client.tasks():
        try:
            check(task)
            passed.append(task)
        except EvisError as error:
            if named:
                raise EvisError(f"This worker cannot run {task.name}. {error}") from error
            reasons.append(f"\n  {task.name}: {error}")
    if not passed:
        shown = "".join(reasons[:_REASONS_SHOWN])
        raise NotReady(f"The service has no task that this worker can run.{shown}")
    return passed


class TaskSelector:
    """Without --policy-name, a served policy is the one that its tasks agree on, for good."""

    def __init__(self, options: Options, client: Client, served: Needs | None) -> None:
        self.policy_name = options.policy_name or (served.policy if served else None)
        self._options = options
        self._client = client
        self._served = served
        self._own_skills = RoboCasaRunner(Catalog(options.skill_folders))

    def tasks(self) -> list[str]:
        tasks = runnable(self._client, self._options.tasks, self._check)
        if self._served is not None and self.policy_name is None:
            policies = sorted({task.policy for task in tasks})
            vouched_for = self._options.tasks or is_its_makers_server(
                policies[0], self._served.kind
            )
            if len(policies) > 1 or not vouched_for:
                raise EvisError(
                    "Say which policy this is, with --policy-name, so that its rollouts are not "
                    f"stored as another's. The tasks name: {', '.join(policies)}."
                )
            self.policy_name = policies[0]
        return [task.name for task in tasks]

    def _check(self, task: Task) -> None:
        if self.policy_name not in {None, task.policy}:
            raise EvisError(f"Its policy is {task.policy!r}, not {self.policy_name!r}.")
        if "environment" not in task.setup:
            raise EvisError(
                "Its setup names no RoboCasa environment. For a real robot, use --manual or "
                "give a function."
            )
        Pose.of({axis.name: axis.low for axis in task.space})
        if self._served is None:
            here = identity(skill for _, skill in self._own_skills.stages(task.setup, task.stages))
            if here != task.policy:
                raise EvisError(f"Its policy is {task.policy!r}, but its skills here are {here!r}.")
            return
        stages = Setup.parse(task.setup, "the task's setup").ordered(task.stages)
        if any(stage.skill for stage in stages):
            raise EvisError("It names its own skills, so it is for a worker without --policy.")
        if not all(stage.hands_over_early for stage in stages[:-1]):
            raise EvisError(
                "A served policy never stops, so each stage but the last must hand over "
                "by an `until` condition."
            )
        check_fit(task.policy, self._served)
