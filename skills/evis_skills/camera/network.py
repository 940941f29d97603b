"""From three pictures, the arm's state and an instruction to a command.

It is written against the array API, so JAX trains the same code that numpy runs.
"""

from collections.abc import Mapping
from typing import Any

CAMERAS, PIXELS = 3, 64
STATE_SIZE = 10
# The hand's move and turn, the logit of gripping, and where the target lies from the hand.
MOTION, GRIP, TARGET = slice(0, 6), 6, slice(7, 10)

Weights = Mapping[str, Any]

_CONTEXT, _HIDDEN = 96, 320
# Channels in and out, and the stride. A layer with a stride of 1 is residual.
_CONVOLUTIONS = ((3, 16, 2), (16, 32, 2), (32, 48, 2), (48, 48, 1))
_CONDITIONED, _READ = (1, 2), (1, 3)


def shapes(words: int) -> dict[str, tuple[int, ...]]:
    """Every weight, in the order in which a file holds them."""
    keypoints = CAMERAS * sum(3 * _CONVOLUTIONS[layer][1] for layer in _READ)
    dense = {
        "context": (words + STATE_SIZE, _CONTEXT),
        "first": (keypoints + _CONTEXT, _HIDDEN),
        "second": (_HIDDEN + _CONTEXT, _HIDDEN),
        "output": (_HIDDEN, TARGET.stop),
    }
    found: dict[str, tuple[int, ...]] = {}
    side = PIXELS
    for layer, (inputs, outputs, stride) in enumerate(_CONVOLUTIONS):
        side //= stride
        places = side if layer in _CONDITIONED else 1
        found[f"convolution{layer}"] = (CAMERAS, 9 * inputs, outputs)
        found[f"convolution{layer}.bias"] = (CAMERAS, 1, places, places, outputs)
        if layer in _CONDITIONED:
            found[f"film{layer}"] = (CAMERAS, _CONTEXT, 2 * outputs)
    for name, shape in dense.items():
        found |= {name: shape, f"{name}.bias": shape[1:]}
    return found


def forward(weights: Weights, images: Any, state: Any, words: Any) -> Any:
    """Takes float (cameras, batch, 64, 64, 3), (batch, 10) and (batch, vocabulary)."""
    xp = images.__array_namespace__()

    def dense(name: str, *inputs: Any) -> Any:
        return xp.concat(inputs, axis=-1) @ weights[name] + weights[f"{name}.bias"]

    context = xp.maximum(dense("context", words, state), 0)
    maps = images - images.mean(axis=(2, 3, 4), keepdims=True)
    maps /= maps.std(axis=(2, 3, 4), keepdims=True) + 8
    seen = []
    for layer, (_, channels, stride) in enumerate(_CONVOLUTIONS):
        result = _convolved(xp, maps, weights[f"convolution{layer}"], stride)
        result += weights[f"convolution{layer}.bias"]
        if layer in _CONDITIONED:
            # The instruction and the arm's state say what to look for, and where.
            film = (context @ weights[f"film{layer}"])[:, :, None, None]
            result = result * (1 + film[..., :channels]) + film[..., channels:]
        maps = xp.maximum(result, 0) + (maps if stride == 1 else 0)
        if layer in _READ:
            seen += [*_keypoints(xp, maps)]
    hidden = xp.maximum(dense("first", *seen, context), 0)
    return dense("output", xp.maximum(dense("second", hidden, context), 0))


def _convolved(xp: Any, maps: Any, kernels: Any, stride: int) -> Any:
    """Three by three, with kernels of its own for each camera."""
    side = maps.shape[2]
    padded = xp.pad(maps, ((0, 0), (0, 0), (1, 1), (1, 1), (0, 0)))
    shifts = [slice(start, start + side, stride) for start in range(3)]
    patches = xp.concat(
        [padded[:, :, down, across] for down in shifts for across in shifts], axis=-1
    )
    products = patches.reshape(CAMERAS, -1, patches.shape[-1]) @ kernels
    return products.reshape(*patches.shape[:-1], -1)


def _keypoints(xp: Any, maps: Any) -> Any:
    """Each channel's soft arg-max and its peak, as (cameras, batch, 3 * channels)."""
    peaks = maps.max(axis=(2, 3))
    shares = xp.exp(maps - peaks[:, :, None, None])
    rows, columns = shares.sum(axis=3), shares.sum(axis=2)
    places, total = xp.linspace(-2, 2, maps.shape[2], dtype=maps.dtype), rows.sum(axis=2)
    return xp.concat([places @ rows / total, places @ columns / total, xp.log1p(peaks)], axis=-1)
