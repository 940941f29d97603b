"""openpi and vla-eval. Both use a websocket; openpi's server speaks first."""

import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import connect

from evis_workers.policies import wire
from evis_workers.policies.contract import (
    Array,
    Needs,
    Observation,
    PolicyError,
    View,
    flat_actions,
)
from evis_workers.robocasa.embodiment import LEFT, RIGHT, WRIST

_GREETING_SECONDS = 0.5

OPENPI_NEEDS = Needs(
    "openpi",
    chunk=5,
    views={
        "observation/image": View(LEFT, size=224),
        "observation/wrist_image": View(WRIST, size=224),
        "observation/right_image": View(RIGHT, size=224),
    },
)
# The gripper comes last here, unlike in the other makers' lists.
_OPENPI_STATE = (
    "state.end_effector_position_relative",
    "state.end_effector_rotation_relative",
    "state.base_position",
    "state.base_rotation",
    "state.gripper_qpos",
)


class _Channel:
    """One connection, with each way that it can fail turned into advice."""

    def __init__(self, url: str, address: str, timeout: float) -> None:
        self.address = address
        self._timeout = timeout
        self._stack = ExitStack()
        token = wire.api_token()
        try:
            # Inference blocks these servers for longer than a keepalive ping would wait.
            connection = connect(
                url,
                additional_headers={"Authorization": f"Api-Key {token}"} if token else None,
                compression=None,
                proxy=None,
                open_timeout=timeout,
                ping_interval=None,
                close_timeout=1,
                max_size=wire.REPLY_BYTES,
            )
            self._socket = self._stack.enter_context(connection)
        except InvalidStatus as error:
            remedy = "Check the port, and set EVIS_POLICY_TOKEN if it needs a key."
            raise wire.server_error(address, f"HTTP {error.response.status_code}", remedy) from None
        except (OSError, WebSocketException) as error:
            raise wire.unreachable(address, error) from None

    def send(self, message: object, encoder: wire.Encoder) -> None:
        try:
            self._socket.send(wire.pack(message, encoder))
        except (OSError, WebSocketException):
            raise wire.unreachable(self.address, "it hung up") from None

    def receive(self) -> Any:
        try:
            return self.receive_within(self._timeout)
        except TimeoutError:
            raise wire.too_slow(self.address, self._timeout) from None

    def receive_within(self, seconds: float) -> Any:
        try:
            message = self._socket.recv(seconds)
        except WebSocketException:
            raise wire.unreachable(self.address, "it hung up") from None
        if isinstance(message, str):
            raise wire.server_error(self.address, message)
        return wire.unpack(message)

    def close(self) -> None:
        self._stack.close()


class _OpenPi:
    def __init__(self, channel: _Channel, chunk: int | None, metadata: Any) -> None:
        self._channel = channel
        policy = metadata.get("evis_policy") if isinstance(metadata, dict) else None
        self.needs = replace(OPENPI_NEEDS, chunk=chunk or OPENPI_NEEDS.chunk, policy=policy)

    def infer(self, observation: Observation) -> Array:
        request = {
            **{key: frames[-1] for key, frames in observation.images.items()},
            "observation/state": np.concatenate([observation.state[k][-1] for k in _OPENPI_STATE]),
            "prompt": observation.instruction,
        }
        self._channel.send(request, wire.as_openpi)
        return flat_actions(wire.numbers(self._channel.receive()["actions"]))


class _VlaEval:
    """Its server keeps the chunk and hands out one action for each observation."""

    def __init__(self, channel: _Channel, chunk: int | None) -> None:
        self._channel = channel
        self._sequence = 0
        self.needs = Needs("vla-eval", chunk)

    def send(self, kind: str, payload: dict[str, object]) -> None:
        self._sequence += 1
        frame = {"type": kind, "payload": payload, "seq": self._sequence, "timestamp": time.time()}
        self._channel.send(frame, wire.as_vla_eval)

    def infer(self, observation: Observation) -> Array:
        actions = self._ask(
            {
                "images": {key: frames[-1] for key, frames in observation.images.items()},
                "state": {key: values[-1] for key, values in observation.state.items()},
                "task_description": observation.instruction,
            }
        )
        if actions.ndim > 1:
            return flat_actions(actions)
        # The rest of the chunk is asked for with empty observations, not stale ones, so that a
        # server whose chunk is shorter than we were told fails instead of acting on an old frame.
        remedy = (
            f"Is --chunk {self.needs.chunk} its chunk_size? Without --chunk it gets each frame."
        )
        rest = [self._ask({}, remedy) for _ in range((self.needs.chunk or 1) - 1)]
        return flat_actions(np.stack([actions, *rest]))

    def _ask(self, payload: dict[str, object], remedy: str = "See its log.") -> Array:
        self.send("observation", payload)
        reply = self._channel.receive()
        if reply["type"] == "error":
            raise wire.server_error(self._channel.address, reply["payload"]["error"], remedy)
        if (reply["type"], reply["seq"]) != ("action", self._sequence):
            raise ValueError(f"{reply['type']} {reply['seq']} for observation {self._sequence}")
        answer = reply["payload"]
        return wire.numbers(answer["action" if "action" in answer else "actions"])


class WebsocketPolicy:
    """A connection for each episode. On a vla-eval server that is also a session of its own."""

    def __init__(self, url: str, chunk: int | None, timeout: float) -> None:
        parts = urlsplit(url)
        # Messages are stored and shown, so a password or a query stays out of them.
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        self._url = url
        self._chunk = chunk
        self._timeout = timeout
        self._channel: _Channel | None = None
        self._greeting_timeout = _GREETING_SECONDS

    def open(self, seed: int) -> Needs:
        with wire.reading_reply(self.address):
            self._protocol = self._greet()
        return self._protocol.needs

    def infer(self, observation: Observation) -> Array:
        with wire.reading_reply(self.address):
            return self._protocol.infer(observation)

    def close(self) -> None:
        if self._channel is not None:
            self._channel.close()
            self._channel = None

    def _connect(self) -> _Channel:
        self.close()
        self._channel = _Channel(self._url, self.address, self._timeout)
        return self._channel

    def _greet(self) -> _OpenPi | _VlaEval:
        channel = self._connect()
        with suppress(TimeoutError):
            return _OpenPi(channel, self._chunk, channel.receive_within(self._greeting_timeout))
        protocol = _VlaEval(channel, self._chunk)
        protocol.send("hello", {"protocol_version": 1})
        reply = channel.receive()
        if reply.get("type") != "hello":
            # That was openpi's greeting, late, and it will take our hello for an observation.
            self._greeting_timeout = self._timeout
            channel = self._connect()
            return _OpenPi(channel, self._chunk, channel.receive())
        if (version := reply["payload"].get("protocol_version")) != 1:
            raise PolicyError(
                f"The vla-eval server at {self.address} speaks protocol {version}, and this "
                "worker speaks 1. Upgrade evis, or serve with vla-eval 0.8."
            )
        self._greeting_timeout = 0
        protocol.send("episode_start", {"task": {}})
        return protocol
