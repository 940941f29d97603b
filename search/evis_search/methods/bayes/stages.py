"""What is believed of the whole task, from its stages or taken as one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from evis_search.history import Floats, History, Ints
from evis_search.methods.bayes.counts import Stages
from evis_search.methods.bayes.likelihood import product
from evis_search.methods.bayes.mixture import Belief, Posterior

# With this many rollouts the stages are known well, and a second view is not worth its time.
_AMPLE = 20_000


@dataclass(frozen=True, eq=False)
class Outlook:
    """Views of the task that count equally. In each, its rate is the product of the stages'."""

    views: list[list[Posterior]]

    def expected(self) -> Floats:
        return _mean([[stage.expected() for stage in view] for view in self.views])

    def promise(self) -> Floats:
        return _mean([[stage.promise() for stage in view] for view in self.views])

    def masses(self, candidates: list[int]) -> Floats:
        """(candidates, bins) the belief about each one's whole-task success rate."""
        return _mean([[stage.masses(candidates) for stage in view] for view in self.views], product)

    def from_history(self) -> "Outlook":
        return Outlook([[stage.from_history() for stage in view] for view in self.views])

    def nudged(self, nudge: Floats) -> "Outlook":
        return Outlook([[stage.nudged(nudge) for stage in view] for view in self.views])


def _mean(
    views: list[list[Floats]], times: Callable[[Floats, Floats], Floats] = np.multiply
) -> Floats:
    return np.asarray(sum(reduce(times, view) for view in views) / len(views))


class TaskBelief:
    """A belief for each stage, and for a sequence another for the task as a whole.

    Stages learn from near misses, but their errors multiply.
    """

    def __init__(self, history: History, candidates: Floats, stages: int) -> None:
        self._splits = [Stages(history, stages)]
        if self._splits[0].count > 1 and len(history) < _AMPLE:
            self._splits.append(Stages(history, 1))
        self._beliefs = [
            [
                Belief(rollouts, history.features, history.target, candidates, split.count)
                for rollouts in split.split(history)
            ]
            for split in self._splits
        ]
        self.before = Outlook([[belief.before for belief in view] for view in self._beliefs])

    def after(self, tried: list[int], candidates: Ints, outcomes: Ints, completed: Ints) -> Outlook:
        """Given those of the search's rollouts that ran at the ``tried`` candidates."""
        ran_at = candidates[:, None] == tried
        views = []
        for split, beliefs in zip(self._splits, self._beliefs, strict=True):
            results = split.results(outcomes, completed) @ ran_at
            stages = zip(beliefs, results, strict=True)
            views.append([belief.after(tried, own) for belief, own in stages])
        return Outlook(views)

    def likeliest_account(self, outlook: Outlook) -> str:
        """The name of the member that best explains the task as a whole."""
        return self._beliefs[-1][0].names[int(outlook.views[-1][0].weights.argmax())]
