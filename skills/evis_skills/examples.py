"""From demonstrations to each sub-task's training examples (equations 7 to 10)."""

from typing import NamedTuple

import numpy as np

from evis_skills.demonstrations import Dataset
from evis_skills.errors import SkillError
from evis_skills.identity import Array, check_columns
from evis_skills.settings import Settings


class Scaling(NamedTuple):
    """The centre and spread of each column."""

    centre: Array
    spread: Array

    @classmethod
    def of(cls, values: Array, floor: float | Array) -> "Scaling":
        return cls(values.mean(axis=0), np.maximum(values.std(axis=0), floor))

    def apply(self, values: Array) -> Array:
        return (values - self.centre) / self.spread


class Examples(NamedTuple):
    """One sub-task's data, in the demonstrations' own units.

    Attributes:
        stops: The termination indicator of each row: -1 or +1.
        visible: For each state column, whether the sub-policy sees it.
    """

    states: Array
    actions: Array
    stops: Array
    state_scaling: Scaling
    action_scaling: Scaling
    visible: Array


def subtask_examples(dataset: Dataset, subtask: int, settings: Settings) -> Examples:
    """The steps of one sub-task labelled -1, then its terminations labelled +1."""
    spans = [(demo, *demo.span(subtask)) for demo in dataset.demonstrations]
    states = np.concatenate([demo.states[first:end] for demo, first, end in spans], dtype=float)
    actions = np.concatenate([demo.actions[first:end] for demo, first, end in spans], dtype=float)
    end_states = np.array([demo.states[end] for demo, _, end in spans], dtype=float)
    end_actions = np.array([demo.actions[end] for demo, _, end in spans], dtype=float)

    state_scaling = Scaling.of(np.concatenate([states, end_states]), settings.min_scale)
    # An action that is nearly constant here is judged by its range over the whole task.
    low, high = action_bounds(dataset)
    action_scaling = Scaling.of(actions, np.maximum(0.1 * (high - low), 1e-6))

    if settings.padding:
        rng = np.random.default_rng([settings.seed, subtask])
        lengths = [end - first for _, first, end in spans]

        def pad(rows: Array, scaling: Scaling) -> Array:
            epsilon = settings.padding_noise * scaling.spread
            return rows + rng.uniform(-epsilon, epsilon, rows.shape)

        end_states = np.repeat(end_states, lengths, axis=0)
        end_actions = np.repeat(end_actions, lengths, axis=0)
        resting = slice(None, None, 2 if settings.moving_stops else 1)
        end_states[resting] = dataset.identity.state(end_states[resting])
        end_states = pad(end_states, state_scaling)
        end_actions = pad(dataset.identity.action(end_actions), action_scaling)

    return Examples(
        np.concatenate([states, end_states]),
        np.concatenate([actions, end_actions]),
        np.repeat([-1.0, 1.0], [len(states), len(end_states)]),
        state_scaling,
        action_scaling,
        _visible(dataset, subtask, settings),
    )


def action_bounds(dataset: Dataset) -> tuple[Array, Array]:
    """The range of the demonstrated actions, and of those that hold still."""
    actions = np.concatenate([demo.actions for demo in dataset.demonstrations], dtype=np.float32)
    both = np.concatenate([actions, dataset.identity.action(actions)])
    return both.min(axis=0), both.max(axis=0)


def _visible(dataset: Dataset, subtask: int, settings: Settings) -> Array:
    for name in settings.inputs:
        if name not in dataset.subtasks:
            raise SkillError(f"no sub-task is named {name!r}; choose from {dataset.subtasks}")
    columns = tuple(settings.inputs.get(dataset.subtasks[subtask], range(dataset.state_size)))
    if not columns:
        raise SkillError(f"{dataset.subtasks[subtask]!r} is given no state columns to see")
    check_columns("input", columns, dataset.state_size)
    return np.isin(np.arange(dataset.state_size), columns).astype(float)
