"""TASC, its baselines and its ablations, all trained by the same code on the same data."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import expit

from evis_skills import Chain, Dataset, Environment, Episode, Run, Settings
from evis_skills.episodes import play
from evis_skills.network import Objective, gaussian_loss
from evis_skills.training import train


class Method(NamedTuple):
    """What sets one row of the results apart.

    Attributes:
        flat: One policy for the whole task, with the gradient steps of all the sub-policies.
        sampled: Stopping is a Bernoulli action, learned by cross-entropy and drawn at each step.
    """

    flat: bool = False
    sampled: bool = False
    padding: bool = False


METHODS = {
    "bc": Method(flat=True),
    "gt_bc": Method(sampled=True),
    "deterministic_only": Method(),
    "padding_only": Method(sampled=True, padding=True),
    "tasc": Method(padding=True),
    "tasc_plus": Method(padding=True),
}


def action_loss(outputs: jax.Array, targets: jax.Array, objective: Objective) -> jax.Array:
    """The likelihood of the action alone, with no termination."""
    mean, raw = jnp.split(outputs, 2, axis=-1)
    return gaussian_loss(jnp.hstack([mean[:, :-1], raw[:, :-1]]), targets[:, :-1], objective)


def bernoulli_stop_loss(outputs: jax.Array, targets: jax.Array, objective: Objective) -> jax.Array:
    """GT-BC's likelihood, in which the termination output is the logit of stopping."""
    logit, stop = outputs[:, targets.shape[1] - 1], targets[:, -1]
    return action_loss(outputs, targets, objective) + jax.nn.softplus(-stop * logit).mean()


class SampledRun(Run):
    """An episode in which each sub-task stops by chance."""

    def __init__(self, chain: Chain, rng: np.random.Generator) -> None:
        super().__init__(chain)
        self.rng = rng

    def terminates(self, indicator: float) -> bool:
        return bool(self.rng.random() < expit(indicator))


def fit(method: Method, dataset: Dataset, settings: Settings) -> Chain:
    settings = replace(settings, padding=method.padding)
    if method.flat:
        whole = [replace(demo, transitions=()) for demo in dataset.demonstrations]
        return train(
            replace(dataset, demonstrations=whole, subtasks=("whole",)),
            replace(settings, steps=settings.steps * len(dataset.subtasks)),
            loss=action_loss,
        )
    loss = bernoulli_stop_loss if method.sampled else gaussian_loss
    return train(dataset, settings, workers=1, loss=loss)


def episodes(
    method: Method, environment: Environment, chain: Chain, seeds: Iterable[int]
) -> list[Episode]:
    def start(seed: int) -> Run:
        return SampledRun(chain, np.random.default_rng([seed, 2])) if method.sampled else Run(chain)

    return [play(environment, start(seed), seed) for seed in seeds]
