"""Training a chain (algorithm 1). Needs the `train` extra."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from threading import Event

import numpy as np

from evis_skills import network
from evis_skills.chain import Chain, SubPolicy
from evis_skills.demonstrations import Dataset
from evis_skills.errors import SkillError
from evis_skills.examples import Examples, action_bounds, subtask_examples
from evis_skills.identity import Array
from evis_skills.settings import Settings

STEPS_PER_CALL = 250


def train(
    dataset: Dataset,
    settings: Settings | None = None,
    *,
    workers: int | None = None,
    progress: Callable[[int], object] = lambda steps: None,
    loss: network.Loss = network.gaussian_loss,
) -> Chain:
    """Train every sub-policy. They share nothing, so the result does not depend on `workers`.

    Args:
        workers: How many sub-tasks train at once; by default, one on each core.
        progress: Told of gradient steps as they finish, `settings.steps` for each sub-task.
    """
    chosen = settings or Settings()
    abandoned = Event()

    def report(steps: int) -> None:
        if abandoned.is_set():
            raise InterruptedError
        progress(steps)

    def fit(subtask: int) -> SubPolicy:
        return _fit(dataset, subtask, chosen, loss, report)

    with ThreadPoolExecutor(workers or os.cpu_count()) as pool:
        try:
            policies = tuple(pool.map(fit, range(len(dataset.subtasks))))
        finally:
            # After Ctrl-C or an error, the other threads stop rather than train to the end.
            abandoned.set()
    metadata = {
        "environment": dataset.environment,
        "demonstrations": len(dataset.demonstrations),
        "settings": asdict(chosen),
    }
    return Chain(policies, dataset.layout, *action_bounds(dataset), chosen.threshold, metadata)


def _fit(
    dataset: Dataset,
    subtask: int,
    settings: Settings,
    loss: network.Loss,
    progress: Callable[[int], None],
) -> SubPolicy:
    name = dataset.subtasks[subtask]
    examples = subtask_examples(dataset, subtask, settings)
    rows = np.column_stack(
        [
            examples.state_scaling.apply(examples.states)[:, examples.visible > 0],
            examples.action_scaling.apply(examples.actions),
            examples.stops,
        ]
    ).astype(np.float32)
    rng = np.random.default_rng([settings.seed, subtask, 1])
    widths = [int(examples.visible.sum()), *settings.hidden, 2 * (dataset.action_size + 1)]
    layers = network.initial_layers(widths, rng)
    carry = layers, network.optimiser().init(layers)
    objective = network.Objective(settings.min_std, settings.variance_weight)
    schedule = network.learning_rates(settings.learning_rate, settings.steps)
    for first in range(0, settings.steps, STEPS_PER_CALL):
        rates = schedule[first : first + STEPS_PER_CALL]
        batches = rows[rng.integers(len(rows), size=(len(rates), settings.batch_size))]
        carry, value = network.descend(
            carry, batches, rates, settings.weight_decay, objective, loss
        )
        if not np.isfinite(value):
            raise SkillError(
                f"training {name!r} diverged; lower the learning rate ({settings.learning_rate})"
            )
        progress(len(rates))
    return _mean_policy(name, carry[0], examples)


def _mean_policy(name: str, trained: network.Layers, examples: Examples) -> SubPolicy:
    """Drop the spreads, and fold the scalings into the first and last layers."""
    layers = [(np.asarray(weights, float), np.asarray(bias, float)) for weights, bias in trained]

    weights: Array = np.zeros((len(examples.visible), len(layers[0][1])))
    weights[examples.visible > 0] = layers[0][0]
    weights /= examples.state_scaling.spread[:, None]
    layers[0] = weights, layers[0][1] - examples.state_scaling.centre @ weights

    centre = np.append(examples.action_scaling.centre, 0)
    spread = np.append(examples.action_scaling.spread, 1)
    weights, bias = layers[-1]
    layers[-1] = weights[:, : len(spread)] * spread, bias[: len(spread)] * spread + centre
    return SubPolicy(name, tuple((w.astype(np.float32), b.astype(np.float32)) for w, b in layers))
