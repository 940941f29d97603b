"""What the servers' protocols share: msgpack, four ways to put an array in it, and faults."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import msgpack
import numpy as np

from evis.limits import MEBIBYTE
from evis_workers.policies.contract import Array, PolicyDown, PolicyError

Encoder = Callable[[Array], dict[Any, Any]]

CONNECT_SECONDS = 5.0
REPLY_BYTES = 64 * MEBIBYTE


def api_token() -> str | None:
    return os.environ.get("EVIS_POLICY_TOKEN") or None


def as_npy(array: Array) -> dict[Any, Any]:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return {"__ndarray_class__": True, "as_npy": file.getvalue()}


def as_msgpack_numpy(array: Array) -> dict[Any, Any]:
    layout = {b"nd": True, b"type": array.dtype.str, b"kind": b"", b"shape": array.shape}
    return {**layout, b"data": array.tobytes()}


def as_vla_eval(array: Array) -> dict[Any, Any]:
    layout = {"__ndarray__": True, "dtype": array.dtype.str, "shape": array.shape}
    return {**layout, "data": array.tobytes()}


def as_openpi(array: Array) -> dict[Any, Any]:
    return {key.encode(): value for key, value in as_vla_eval(array).items()}


def pack(message: object, encoder: Encoder | None = None) -> bytes:
    packed: bytes = msgpack.packb(message, default=encoder)
    return packed


def unpack(data: bytes) -> Any:
    """Plain msgpack. Arrays stay maps until `numbers` is asked for one."""
    try:
        return msgpack.unpackb(data, strict_map_key=False)
    except (ValueError, TypeError):
        raise ValueError(f"bytes that are not msgpack, starting {data[:40]!r}") from None


def numbers(value: object) -> Array:
    return array(value).astype(np.float64)


def array(value: object) -> Array:
    """An array of numbers in any of the encodings, or in lists. Nothing is ever unpickled."""
    if isinstance(value, dict):
        fields = {(k.decode() if isinstance(k, bytes) else k): v for k, v in value.items()}
        if "as_npy" in fields:
            value = np.load(io.BytesIO(fields["as_npy"]), allow_pickle=False)
        elif fields.get("kind"):
            raise ValueError("an array of Python objects or records, which is not read")
        else:
            dtype = np.dtype(fields["type" if "nd" in fields else "dtype"])
            value = np.frombuffer(fields["data"], dtype).reshape(fields["shape"])
    found = np.asarray(value)
    if found.dtype.kind not in "biuf":
        raise ValueError(f"{value!r:.60} where numbers are needed")
    return found


@contextmanager
def reading_reply(address: str) -> Iterator[None]:
    """Blame the policy at ``address`` for a reply that cannot be taken apart."""
    try:
        yield
    except (LookupError, ValueError, TypeError, AttributeError, MemoryError) as error:
        what = f"no {error}" if isinstance(error, KeyError) else str(error)
        raise PolicyError(
            f"The policy at {address} gave a reply that makes no sense: {what}. "
            "Check that it runs a RoboCasa365 checkpoint for PandaOmron."
        ) from error


def unreachable(address: str, cause: object) -> PolicyDown:
    return PolicyDown(
        f"No answer from the policy server at {address} ({cause}). Start it, wait for its model "
        "to load, and check that it listens on an interface that this machine can reach."
    )


def too_slow(address: str, seconds: float) -> PolicyDown:
    return PolicyDown(
        f"The policy server at {address} did not answer within {seconds:g} s. Restart it if it "
        "is stuck. If it is busy, give it fewer workers or raise --policy-timeout."
    )


def server_error(address: str, text: object, remedy: str = "See its log.") -> PolicyError:
    return PolicyError(f"The policy server at {address} answered: {str(text).strip()}\n{remedy}")
