"""One Gaussian sub-policy and its gradient descent, in JAX (equations 11 to 13)."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from evis_skills.identity import Array

Layers = list[tuple[Any, Any]]


class Objective(NamedTuple):
    """The settings that the loss reads."""

    min_std: float
    variance_weight: float


# From a network's outputs and their targets, both (batch, ...), to a number.
Loss = Callable[[jax.Array, jax.Array, Objective], jax.Array]


def gaussian_loss(outputs: jax.Array, targets: jax.Array, objective: Objective) -> jax.Array:
    """Negative log-likelihood, less its constant. Outputs are the means, then the raw spreads."""
    mean, raw = jnp.split(outputs, 2, axis=-1)
    std = objective.min_std + jax.nn.softplus(raw)
    log_std = jnp.log(std)
    weight = jax.lax.stop_gradient(jnp.exp(2 * objective.variance_weight * log_std))
    return (weight * (0.5 * ((targets - mean) / std) ** 2 + log_std)).sum(axis=-1).mean()


def initial_layers(widths: list[int], rng: np.random.Generator) -> Layers:
    """He-initialised layers, the last one small so that training starts near the mean action."""
    layers = [
        (rng.normal(0, np.sqrt(2 / i), (i, o)).astype(np.float32), np.zeros(o, np.float32))
        for i, o in pairwise(widths)
    ]
    layers[-1][0][:] *= 0.1
    return layers


def forward(layers: Layers, values: jax.Array) -> jax.Array:
    for weights, bias in layers[:-1]:
        values = jax.nn.relu(values @ weights + bias)
    weights, bias = layers[-1]
    outputs: jax.Array = values @ weights + bias
    return outputs


def optimiser(rate: Any = 0.0, weight_decay: Any = 0.0) -> Any:
    return optax.chain(
        optax.clip_by_global_norm(1.0), optax.adamw(rate, b2=0.99, weight_decay=weight_decay)
    )


def learning_rates(peak: float, steps: int) -> Array:
    """A linear warm-up over the first twentieth, under a cosine decay."""
    done = (np.arange(steps) + 0.5) / steps
    rates: Array = peak * np.minimum(20 * done, 1) * (1 + np.cos(np.pi * done)) / 2
    return rates.astype(np.float32)


@partial(jax.jit, static_argnames="loss")
def descend(
    carry: tuple[Layers, Any],
    batches: Array,
    rates: Array,
    weight_decay: float,
    objective: Objective,
    loss: Loss,
) -> tuple[tuple[Layers, Any], jax.Array]:
    """Take one step for each batch, whose rows are a state and then its targets.

    Batches come ready drawn, so one compilation serves datasets of every length.
    """

    def step(carry: tuple[Layers, Any], given: Any) -> tuple[tuple[Layers, Any], jax.Array]:
        (layers, moments), (batch, rate) = carry, given
        states, targets = jnp.split(batch, [len(layers[0][0])], axis=-1)
        value, gradient = jax.value_and_grad(
            lambda layers: loss(forward(layers, states), targets, objective)
        )(layers)
        updates, moments = optimiser(rate, weight_decay).update(gradient, moments, layers)
        return (optax.apply_updates(layers, updates), moments), value

    carry, values = jax.lax.scan(step, carry, (batches, rates))
    return carry, values.mean()
