"""Recording an expert, and evaluating a chain, in any environment."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from evis_skills.chain import Chain, Run
from evis_skills.demonstrations import Dataset, Demonstration
from evis_skills.errors import SkillError
from evis_skills.identity import Array, Identity

# Recording counts its seeds up from 0, so episodes from here on are unseen.
FIRST_EVALUATION_SEED = 1_000_000

# From a state to the action and the index of the sub-task that it belongs to. The index starts
# at 0 and rises by ones; it equals the number of sub-tasks once the expert has finished.
Expert = Callable[[Array], tuple[Array, int]]


class Environment(Protocol):
    """A simulated task with a scripted expert. Plain attributes serve for the properties."""

    @property
    def name(self) -> str:
        """What `evis skills` calls it."""

    @property
    def subtasks(self) -> tuple[str, ...]:
        """Their names, in order."""

    @property
    def layout(self) -> Mapping[str, int]:
        """The named parts of a state and their widths, in order."""

    @property
    def identity(self) -> Identity:
        """What a state and an action are at rest."""

    @property
    def horizon(self) -> int:
        """The most steps in an episode."""

    @property
    def must_hold(self) -> bool:
        """Whether success is judged at the horizon, rather than as soon as it is reached."""

    @property
    def action_noise(self) -> Array:
        """For each action column, the standard deviation of the noise added while recording."""

    def reset(self, seed: int) -> Array:
        """Begin the episode that this seed stands for, and return its first state."""

    def step(self, action: Array) -> Array:
        """Clip and apply an action, and return the next state."""

    def succeeded(self) -> bool:
        """Whether the whole task is achieved now."""

    def expert(self) -> Expert:
        """A fresh expert for the episode that was just reset."""


class Episode(NamedTuple):
    """How an evaluation episode went; `subtask` is the one in control at its end."""

    seed: int
    success: bool
    steps: int
    subtask: int


def demonstrate(environment: Environment, seed: int, noise: float = 1.0) -> Demonstration | None:
    """One episode of the expert, or None if it failed.

    The disturbed action is applied and the expert's own is stored, so that the demonstration
    shows how to recover from the small errors that a learned policy will make.
    """
    rng = np.random.default_rng([seed, 1])
    state = environment.reset(seed)
    expert = environment.expert()
    states, actions, indices = [], [], []
    count = len(environment.subtasks)
    for _ in range(environment.horizon + 1):
        action, index = expert(state)
        states.append(np.array(state, np.float32))
        actions.append(np.array(action, np.float32))
        indices.append(index)
        if index == count:
            break
        state = environment.step(action + rng.normal(0, noise * environment.action_noise))
    if set(indices) != set(range(count + 1)) or not environment.succeeded():
        return None
    transitions = tuple(indices.index(index) for index in range(1, count))
    return Demonstration(np.array(states), np.array(actions), transitions, f"seed {seed}")


def record(
    environment: Environment,
    count: int,
    *,
    seed: int = 0,
    noise: float = 1.0,
    progress: Callable[[int], object] = lambda episodes: None,
) -> Dataset:
    """The first `count` successes of the expert, from `seed` upwards."""
    kept = []
    for tried in range(1, 10 * count + 21):
        if demo := demonstrate(environment, seed + tried - 1, noise):
            kept.append(demo)
            progress(1)
        if len(kept) == count:
            return Dataset(
                kept,
                environment.subtasks,
                environment.identity,
                environment.layout,
                environment.name,
            )
        if tried >= 10 * len(kept) + 20:
            break
    raise SkillError(
        f"the expert of {environment.name} succeeded in {len(kept)} of {tried} episodes; "
        f"lower the noise ({noise})"
    )


def play(environment: Environment, run: Run, seed: int) -> Episode:
    """One episode of a chain. Only the environment decides whether it succeeded."""
    state = environment.reset(seed)
    steps = 0
    while steps < environment.horizon:
        state = environment.step(run.act(state))
        steps += 1
        if not environment.must_hold and environment.succeeded():
            break
    return Episode(seed, environment.succeeded(), steps, run.subtask)


def evaluate(environment: Environment, chain: Chain, seeds: Iterable[int]) -> list[Episode]:
    """One episode for each seed."""
    wanted = sum(environment.layout.values()), len(environment.action_noise)
    if (chain.state_size, chain.action_size) != wanted:
        raise SkillError(
            f"the chain has {chain.state_size} state and {chain.action_size} action columns, "
            f"but {environment.name} has {wanted[0]} and {wanted[1]}"
        )
    return [play(environment, chain.start(), seed) for seed in seeds]
