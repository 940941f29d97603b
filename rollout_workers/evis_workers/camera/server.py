"""The camera policy behind openpi's websocket protocol, as a user's VLA would be."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from threading import Thread
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import Server, ServerConnection, serve

from evis.errors import EvisError
from evis.limits import MEBIBYTE
from evis_skills.camera import inputs
from evis_skills.camera.policy import HOLD, CameraPolicy
from evis_workers.policies import wire
from evis_workers.robocasa.embodiment import ACTION_SIZE

_REQUEST_BYTES = 8 * MEBIBYTE
_IMAGES = "observation/image", "observation/right_image", "observation/wrist_image"


def listen(policy: CameraPolicy, host: str, port: int) -> Server:
    """A server that answers once its `serve_forever` is called."""
    try:
        handler = partial(_converse, policy)
        return serve(handler, host, port, compression=None, max_size=_REQUEST_BYTES)
    except OSError as error:
        raise EvisError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None


@contextmanager
def serving(policy: CameraPolicy) -> Iterator[str]:
    """Serve it from another thread, on a free port of this machine. Gives the URL."""
    with listen(policy, "127.0.0.1", 0) as server, threadpool_limits(1):
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def _converse(policy: CameraPolicy, connection: ServerConnection) -> None:
    with suppress(ConnectionClosed):
        connection.send(wire.pack({"evis_policy": policy.identity}))
        for message in connection:
            try:
                reply = wire.pack({"actions": _actions(policy, message)}, wire.as_openpi)
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                # In this protocol, text is an error.
                connection.send(f"That is not a RoboCasa observation: {error!r:.300}")
                return
            connection.send(reply)


def _actions(policy: CameraPolicy, message: Any) -> Any:
    request = wire.unpack(message)
    images = (wire.array(request[key]).reshape(224, 224, 3) for key in _IMAGES)
    state = wire.numbers(request["observation/state"]).reshape(16)
    command = policy.act(
        inputs.pictures(*images),
        inputs.arm_state(state[:3], state[3:7], state[14:]),
        request["prompt"],
    )
    return np.tile(np.pad(command, (0, ACTION_SIZE - len(command))), (HOLD, 1))
