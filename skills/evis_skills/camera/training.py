"""Behaviour cloning of the camera policy, in JAX. It uses a GPU if JAX finds one."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import NDArray

from evis_skills.camera import network
from evis_skills.camera.inputs import bag_of_words, words_of
from evis_skills.camera.policy import CameraPolicy
from evis_skills.errors import SkillError
from evis_skills.network import learning_rates, optimiser

_WEIGHT_DECAY = 0.03
# A word in fewer of the rows, such as an object's name, would only identify a scene.
_COMMON = 0.05
_SHIFT = 1


def train(
    tables: Sequence[NDArray[Any]],
    steps: int,
    batch_size: int,
    learning_rate: float,
    seed: int = 0,
    start: CameraPolicy | None = None,
    progress: Callable[[int], object] = lambda steps: None,
) -> CameraPolicy:
    """Train on the rows of all ``tables`` alike. With ``start``, its weights and words are kept."""
    rng = np.random.default_rng(seed)
    said = Counter(text for table in tables for text in table["instruction"].tolist())
    vocabulary = start.vocabulary if start else _vocabulary(said)
    bags = {text: bag_of_words(text, vocabulary) for text in said}
    weights = dict(start.weights) if start else _initial(len(vocabulary), rng)
    moments = optimiser().init(weights)
    shares = np.array([len(table) for table in tables]) / said.total()
    for step, rate in enumerate(learning_rates(learning_rate, steps)):
        counts = zip(tables, rng.multinomial(batch_size, shares), strict=True)
        drawn = [(table, rng.integers(len(table), size=count)) for table, count in counts]
        batch = {
            name: np.concatenate([table[name][rows] for table, rows in drawn])
            for name in ("pictures", "state", "instruction", "command", "target")
        }
        batch["instruction"] = np.stack([bags[text] for text in batch["instruction"].tolist()])
        weights, moments, loss = _descend(weights, moments, batch, rate, rng.integers(2**31))
        if (steps - 1 - step) % 100 == 0 and not np.isfinite(loss):
            raise SkillError(f"training diverged; lower the learning rate ({learning_rate})")
        progress(1)
    metadata = {"observations": said.total(), "steps": steps, "batch_size": batch_size}
    # Rounded as the file rounds them, so that it acts the same before and after saving.
    stored = {
        name: np.asarray(each, np.float16).astype(np.float32) for name, each in weights.items()
    }
    return CameraPolicy(stored, vocabulary, metadata | {"from": start and start.identity})


def _vocabulary(said: Counter[str]) -> tuple[str, ...]:
    uses = Counter[str]()
    for text, count in said.items():
        uses.update(dict.fromkeys(words_of(text), count))
    return tuple(sorted(word for word, count in uses.items() if count >= _COMMON * said.total()))


def _initial(words: int, rng: np.random.Generator) -> dict[str, Any]:
    """He-initialised, but for biases, conditioning and the output, which start near zero."""

    def drawn(name: str, shape: tuple[int, ...]) -> Any:
        if name.endswith(".bias"):
            return np.zeros(shape, np.float32)
        gain = 0.1 if name.startswith(("film", "output")) else 1
        return rng.normal(0, gain * np.sqrt(2 / shape[-2]), shape).astype(np.float32)

    return {name: drawn(name, shape) for name, shape in network.shapes(words).items()}


def _varied(pictures: jax.Array, key: jax.Array) -> jax.Array:
    """One row's pictures in other colours, and moved by a pixel, as in a kitchen never seen."""
    order, mixing, shift = jax.random.split(key, 3)
    colours = jax.random.permutation(order, jnp.eye(3)) + 0.2 * jax.random.normal(mixing, (3, 3))
    padded = jnp.pad(pictures, ((0, 0), (_SHIFT, _SHIFT), (_SHIFT, _SHIFT), (0, 0)), "edge")
    down, across = jax.random.randint(shift, (2,), 0, 2 * _SHIFT + 1)
    moved = jax.lax.dynamic_slice(padded, (0, down, across, 0), pictures.shape)
    return (moved[..., None] * (colours / jnp.abs(colours).sum(axis=0))).sum(axis=-2)


@jax.jit
def _descend(weights: Any, moments: Any, batch: Any, rate: Any, seed: Any) -> tuple[Any, Any, Any]:
    keys = jax.random.split(jax.random.key(seed), len(batch["state"]))
    images = jax.vmap(_varied, out_axes=1)(batch["pictures"], keys)

    def loss(weights: Any) -> Any:
        outputs = network.forward(weights, images, batch["state"], batch["instruction"])
        motion, grip = batch["command"][:, network.MOTION], batch["command"][:, network.GRIP]
        # The absolute error picks one of two drawers, where the square would aim between them.
        return (
            jnp.abs(outputs[:, network.MOTION] - motion).sum(axis=1)
            + 0.5 * optax.sigmoid_binary_cross_entropy(outputs[:, network.GRIP], grip)
            # Commands saturate, so the target tells more of where to look.
            + jnp.abs(outputs[:, network.TARGET] - 4 * batch["target"]).sum(axis=1)
        ).mean()

    value, gradient = jax.value_and_grad(loss)(weights)
    updates, moments = optimiser(rate, _WEIGHT_DECAY).update(gradient, moments, weights)
    return optax.apply_updates(weights, updates), moments, value
