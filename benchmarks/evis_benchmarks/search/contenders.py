"""The methods compared, with the ablations and the bounds beside them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

from evis_benchmarks.search.cases import Case
from evis_search import DEFAULT_METHOD, METHODS, Adaptive, History, Prior, Proposal, Study, fit
from evis_search.evidence import Evidence
from evis_search.history import Floats, Mask
from evis_search.methods import Method
from evis_search.methods.paper.method import PaperPrior
from evis_search.prior import best_of
from evis_search.qualification import Rule


@dataclass(frozen=True)
class Contender:
    """A way to search a case.

    Attributes:
        rule: Its own qualification, given the problem's.
        needs: Packages that it cannot run without.
        share: Of the draws that it runs, for those that are slow.
    """

    study: Callable[[Case], Study]
    rule: Callable[[Rule | None], Rule | None] = lambda rule: rule
    needs: tuple[str, ...] = ()
    share: float = 1.0

    def missing(self) -> list[str]:
        return [package for package in self.needs if find_spec(package) is None]


class _Ranked(Prior):
    """Goes down one fixed ranking."""

    def __init__(self, candidates: Floats, scores: Floats) -> None:
        super().__init__(candidates)
        self._scores = scores

    def discover(self, evidence: Evidence, allowed: Mask) -> Proposal:
        return Proposal(
            best_of(self._scores, evidence.least_tried(allowed)), "discovery", "ranking"
        )


class _WithoutRecovery(PaperPrior):
    def discover(self, evidence: Evidence, allowed: Mask) -> Proposal | None:
        return super().discover(evidence, allowed) if self.recovery_turn(evidence) is None else None


def fitting(method: str | Method, *, cold: bool = False) -> Callable[[Case], Study]:
    return lambda case: case.study(method, cold=cold)


def _whole_task(history: History, candidates: Floats, stages: int) -> Prior:
    return fit("evis-bayes", history, candidates, 1)


def _pooled(history: History, candidates: Floats, stages: int) -> Prior:
    prior = fit("history-reuse", history, candidates, 1)
    return prior if prior.expected is None else _Ranked(candidates, prior.expected)


def _oracle(case: Case) -> Study:
    return case.study(lambda history, candidates, stages: _Ranked(candidates, case.rates))


def _optuna(sampler: str, *, cold: bool) -> Callable[[Case], Study]:
    def study(case: Case) -> Study:
        from evis_benchmarks.search.optuna_samplers import OptunaPrior

        built = case.study(partial(OptunaPrior, sampler, case.draw), cold=cold)
        if sampler == "gp":
            # It learns the floor from its own zeros, and misses more if it is kept from them.
            built.floor = None
        return built

    return study


ADAPTIVE = "evis-bayes-adaptive"
_TPE, _GP = ("optuna",), ("optuna", "torch")
CONTENDERS = {
    **{method: Contender(fitting(method)) for method in METHODS},
    ADAPTIVE: Contender(fitting(DEFAULT_METHOD), rule=lambda _: Adaptive()),
    "pooled-ranking": Contender(fitting(_pooled)),
    "optuna-tpe": Contender(_optuna("tpe", cold=False), needs=_TPE, share=0.5),
    "optuna-tpe-cold": Contender(_optuna("tpe", cold=True), needs=_TPE, share=0.5),
    "optuna-gp": Contender(_optuna("gp", cold=False), needs=_GP, share=0.25),
    "optuna-gp-cold": Contender(_optuna("gp", cold=True), needs=_GP, share=0.5),
    "oracle": Contender(_oracle),
    "evis-no-history": Contender(fitting("evis", cold=True)),
    "evis-no-validation": Contender(fitting("evis"), rule=lambda _: None),
    "evis-no-recovery": Contender(fitting(_WithoutRecovery.fit)),
    "evis-bayes-no-history": Contender(fitting("evis-bayes", cold=True)),
    "evis-bayes-whole-task": Contender(fitting(_whole_task)),
}
