"""The methods compared, with the ablations and the bounds beside them."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

from evis_benchmarks.search.cases import Case
from evis_search import METHODS, History, Prior, Proposal, fit
from evis_search.evidence import Ledger
from evis_search.history import Floats, Mask
from evis_search.methods.paper.hypotheses import fit_hypotheses
from evis_search.methods.paper.method import PaperPrior
from evis_search.prior import best_of


@dataclass(frozen=True)
class Contender:
    """A way to search a case.

    Attributes:
        method: The plan's method.
        qualifies: False accepts on a discovery success.
        needs: Packages that it cannot run without.
        share: Of the draws that it runs, for those that are slow.
    """

    prior: Callable[[Case], Prior]
    method: str = "evis"
    qualifies: bool = True
    needs: tuple[str, ...] = ()
    share: float = 1.0

    def missing(self) -> list[str]:
        return [package for package in self.needs if find_spec(package) is None]


class _Ranked(Prior):
    """Goes down one fixed ranking."""

    def __init__(self, candidates: Floats, scores: Floats) -> None:
        super().__init__(candidates)
        self._scores = scores

    def discover(self, ledger: Ledger, allowed: Mask) -> Proposal:
        return Proposal(best_of(self._scores, ledger.least_tried(allowed)), "discovery", "ranking")


class _WithoutRecovery(PaperPrior):
    def discover(self, ledger: Ledger, allowed: Mask) -> Proposal | None:
        return super().discover(ledger, allowed) if self.recovery_turn(ledger) is None else None


def _history(case: Case, cold: bool) -> History:
    return History.empty(case.candidates.shape[1]) if cold else case.history


def _ours(method: str, *, cold: bool = False, staged: bool = True) -> Callable[[Case], Prior]:
    return lambda case: fit(
        method, _history(case, cold), case.candidates, case.stages if staged else 1
    )


def _pooled(case: Case) -> Prior:
    prior = fit("history-reuse", case.history, case.candidates, 1)
    return prior if prior.expected is None else _Ranked(case.candidates, prior.expected)


def _without_recovery(case: Case) -> Prior:
    return _WithoutRecovery(
        case.candidates, fit_hypotheses(case.history, case.candidates, case.stages)
    )


def _optuna(sampler: str, *, cold: bool) -> Callable[[Case], Prior]:
    def prior(case: Case) -> Prior:
        from evis_benchmarks.search.optuna_samplers import OptunaPrior

        return OptunaPrior(sampler, case, _history(case, cold))

    return prior


_TPE, _GP = ("optuna",), ("optuna", "torch")
CONTENDERS = {
    **{method: Contender(_ours(method), method) for method in METHODS},
    "pooled-ranking": Contender(_pooled),
    "optuna-tpe": Contender(_optuna("tpe", cold=False), needs=_TPE, share=0.5),
    "optuna-tpe-cold": Contender(_optuna("tpe", cold=True), needs=_TPE, share=0.5),
    "optuna-gp": Contender(_optuna("gp", cold=False), needs=_GP, share=0.25),
    "optuna-gp-cold": Contender(_optuna("gp", cold=True), needs=_GP, share=0.5),
    "oracle": Contender(lambda case: _Ranked(case.candidates, case.rates)),
    "evis-no-history": Contender(_ours("evis", cold=True)),
    "evis-no-validation": Contender(_ours("evis"), qualifies=False),
    "evis-no-recovery": Contender(_without_recovery),
    "evis-bayes-no-history": Contender(_ours("evis-bayes", cold=True), "evis-bayes"),
    "evis-bayes-whole-task": Contender(_ours("evis-bayes", staged=False), "evis-bayes"),
}
