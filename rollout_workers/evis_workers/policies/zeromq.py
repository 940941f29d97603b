"""RLDX-1 and GR00T: ZeroMQ request and reply, in one of three msgpack dialects."""

import json
from dataclasses import dataclass
from typing import Any

import zmq

from evis_workers.policies import wire
from evis_workers.policies.contract import (
    ACTION_WIDTHS,
    GYM_VIEWS,
    STATE_WIDTHS,
    Array,
    Needs,
    Observation,
    PolicyError,
    View,
    joined_actions,
)
from evis_workers.robocasa.embodiment import LEFT, RIGHT, WRIST


@dataclass(frozen=True)
class _Dialect:
    kind: str
    encoder: wire.Encoder
    chunk: int
    takes_options: bool = True


_N15 = _Dialect("GR00T N1.5", wire.as_npy, chunk=16, takes_options=False)
_N16 = _Dialect("RLDX-1 or GR00T N1.6", wire.as_npy, chunk=8)
_N17 = _Dialect("GR00T N1.7", wire.as_msgpack_numpy, chunk=8)

# NVIDIA's own RoboCasa365 wrapper renames the cameras and renders them at twice the size.
_VIEWS = GYM_VIEWS | {
    f"video.res256_image_{name}": View(camera, rendered=512)
    for name, camera in {"side_0": LEFT, "side_1": RIGHT, "wrist_0": WRIST}.items()
}
# A torch.save archive, a bare pickle, and what the first pickle servers said to any fault.
_PICKLE_SIGNS = (b"PK\x03\x04", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"ERROR")


class ZeroMQPolicy:
    """A client that never sends `reset`: on these servers it can clear every client's state.

    RLDX-1 keeps state by ``session``, and clears that one alone on an episode's first call.
    """

    def __init__(self, address: str, chunk: int | None, timeout: float, session: str) -> None:
        self.address = address
        self._chunk = chunk
        self._timeout = timeout
        self._session = session
        self._dialect = _N16
        self._sockets: list[zmq.Socket[bytes]] = []

    def open(self, seed: int) -> Needs:
        self._connect()
        self._first_call = True
        with wire.reading_reply(self.address):
            # This request holds no array, so every dialect reads it.
            reply = self._call("get_modality_config")
            video = reply["video"]
            if "__ModalityConfig__" in video:
                self._dialect = _N17
            else:
                self._dialect = _N15 if isinstance(video["as_json"], str) else _N16
            return self._needs({name: _fields(config) for name, config in reply.items()})

    def infer(self, observation: Observation) -> Array:
        arrays = observation.images | {key: observation.state[key] for key in self._state_keys}
        batch: dict[str, object] = {key: array[None] for key, array in arrays.items()}
        batch |= {key: [observation.instruction] for key in self._language_keys}
        if self._dialect.takes_options:
            options = {"session_ids": [self._session], "reset_memory": [self._first_call]}
            batch = {"observation": batch, "options": options}
        self._first_call = False
        with wire.reading_reply(self.address):
            reply = self._call("get_action", batch)
            parts = reply[0] if self._dialect.takes_options else reply
            return joined_actions({key: _only(wire.numbers(parts[key])) for key in ACTION_WIDTHS})

    def close(self) -> None:
        if self._sockets:
            # An event with nobody to read it would block ZeroMQ's one I/O thread.
            self._sockets[0].disable_monitor()
        while self._sockets:
            self._sockets.pop().close(linger=0)

    def _needs(self, config: dict[str, Any]) -> Needs:
        def keys(modality: str, known: Any) -> list[str]:
            named = config.get(modality, {}).get("modality_keys", [])
            full = [f"{modality}.{key.removeprefix(f'{modality}.')}" for key in named]
            if unknown := [key for key in full if key not in known]:
                raise PolicyError(
                    f"The policy at {self.address} uses {', '.join(unknown)}, but RoboCasa365 has "
                    f"{', '.join(known)}. Serve a RoboCasa365 checkpoint under its embodiment tag."
                )
            return full

        def offsets(modality: str) -> tuple[int, ...]:
            return tuple(map(int, config.get(modality, {}).get("delta_indices", [0])))

        keys("action", ACTION_WIDTHS)
        self._state_keys = keys("state", STATE_WIDTHS)
        self._language_keys = list(map(str, config["language"]["modality_keys"]))
        return Needs(
            self._dialect.kind,
            self._chunk or min(self._dialect.chunk, len(config["action"]["delta_indices"])),
            offsets("video"),
            offsets("state"),
            {key: _VIEWS[key] for key in keys("video", _VIEWS)},
        )

    def _connect(self) -> None:
        # A REQ socket that has missed a reply is stuck for good, so each episode has a new one.
        self.close()
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.REQ)
        socket.immediate = True
        socket.ipv6 = "[" in self.address
        socket.maxmsgsize = wire.REPLY_BYTES
        self._sockets = [socket, socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)]
        socket.connect(self.address)

    def _call(self, endpoint: str, data: dict[str, object] | None = None) -> Any:
        socket, hang_ups = self._sockets
        request = {"endpoint": endpoint, "data": data, "api_token": wire.api_token()}
        request = {key: value for key, value in request.items() if value is not None}
        if not socket.poll(int(1000 * min(wire.CONNECT_SECONDS, self._timeout)), zmq.POLLOUT):
            raise wire.unreachable(self.address, "no ZeroMQ server is listening")
        socket.send(wire.pack(request, self._dialect.encoder))
        readable, _, _ = zmq.select([socket, hang_ups], [], [], self._timeout)
        if not readable:
            raise wire.too_slow(self.address, self._timeout)
        if socket not in readable:
            raise wire.unreachable(self.address, "it hung up")
        return self._read(socket.recv())

    def _read(self, message: bytes) -> Any:
        if message.startswith(_PICKLE_SIGNS):
            raise PolicyError(
                f"The server at {self.address} speaks pickle, as RoboCasa's fork of GR00T N1.5 "
                "does. Reading it would let it run code here. Serve the same checkpoint with "
                "`vla-eval serve --config configs/model_servers/groot/robocasa365.yaml`, and use "
                "--policy ws://HOST:8000 --chunk 16."
            )
        reply = wire.unpack(message)
        if isinstance(reply, dict) and "error" in reply:
            if "Unauthorized" in str(reply["error"]):
                remedy = "Set EVIS_POLICY_TOKEN to its API token."
            else:
                remedy = (
                    "See its log. RLDX-1 and GR00T N1.6 or later need --use-sim-policy-wrapper."
                )
            raise wire.server_error(self.address, reply["error"], remedy)
        return reply


def _fields(config: dict[str, Any]) -> Any:
    fields = config["as_json"]
    return json.loads(fields) if isinstance(fields, str) else fields


def _only(batch: Array) -> Array:
    if batch.ndim != 3 or len(batch) != 1:
        raise ValueError(f"actions of shape {batch.shape} for a batch of one")
    part: Array = batch[0]
    return part
