"""Policy servers around one function, `think(Seen) -> (N, 12) actions`.

openpi's and vla-eval's servers are their own. The ZeroMQ one is ours, written to the makers'
wire format, as theirs import torch.
"""

import asyncio
import io
import json
import socket
import threading
from contextlib import contextmanager, suppress
from typing import NamedTuple

import msgpack
import msgpack_numpy
import numpy as np
import zmq

CAMERAS = ["robot0_agentview_left", "robot0_agentview_right", "robot0_eye_in_hand"]
STATE = [
    "end_effector_position_relative",
    "end_effector_rotation_relative",
    "gripper_qpos",
    "base_position",
    "base_rotation",
]
# Listed out of order, as a client must go by the names.
ACTIONS = {
    "base_motion": slice(7, 11),
    "control_mode": slice(11, 12),
    "end_effector_position": slice(0, 3),
    "end_effector_rotation": slice(3, 6),
    "gripper_close": slice(6, 7),
}
LANGUAGE = "annotation.human.task_description"


class Seen(NamedTuple):
    images: list  # Left, right and wrist, each (T, H, W, 3).
    state: dict
    instruction: str
    call: int  # Within this client's episode, where the protocol tells.


def still(seen):
    return np.zeros((50, 12), np.float32)


@contextmanager
def closed_port():
    """A port that is ours and refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@contextmanager
def replying(answer, port=0):
    """A ZeroMQ server that answers bytes with `answer(bytes)`. None hangs up."""
    stop = threading.Event()
    context = zmq.Context()
    server = context.socket(zmq.REP)
    server.bind(f"tcp://127.0.0.1:{port or '*'}")
    address = server.last_endpoint.decode()

    def serve():
        while not stop.is_set():
            if server.poll(20):
                if (reply := answer(server.recv())) is None:
                    break
                server.send(reply)
        server.close(linger=0)

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield address
    finally:
        stop.set()
        thread.join()
        context.term()


class ZeroMQ:
    """`dialect` is rldx, n1.5, n1.6 or n1.7. It is as strict as RLDX-1's sim wrapper."""

    def __init__(self, dialect, think=still, cameras=CAMERAS, token=None):
        self.dialect, self.think, self.cameras, self.token = dialect, think, cameras, token
        self.offsets = [-6, -4, -2, 0] if dialect == "rldx" else [0]
        self.endpoints = set()
        self.calls = {}

    def __call__(self, message):
        decode, encode = (
            (msgpack_numpy.decode, msgpack_numpy.encode)
            if self.dialect == "n1.7"
            else (_from_npy, _to_npy)
        )
        try:
            request = msgpack.unpackb(message, object_hook=decode)
            self.endpoints.add(request["endpoint"])
            assert request.get("api_token") == self.token, "Unauthorized: Invalid API token"
            handler, data = getattr(self, request["endpoint"]), request.get("data", {})
            reply = handler(data) if data and self.dialect == "n1.5" else handler(**data)
        except Exception as error:
            reply = {"error": str(error)}
        return msgpack.packb(reply, default=encode)

    def get_modality_config(self):
        reply = {}
        for name, keys, offsets in [
            ("video", self.cameras, self.offsets),
            ("state", STATE, [0]),
            ("action", list(ACTIONS), list(range(16))),
            ("language", [LANGUAGE], [0]),
        ]:
            if self.dialect == "n1.5" and name != "language":
                keys = [f"{name}.{key}" for key in keys]
            fields = {"delta_indices": offsets, "modality_keys": keys}
            marker = "__ModalityConfig__" if self.dialect == "n1.7" else "__ModalityConfig_class__"
            as_json = json.dumps(fields) if self.dialect == "n1.5" else fields
            reply[name] = {marker: True, "as_json": as_json}
        return reply

    def get_action(self, observation, options=None):
        images = [observation[f"video.{key}"] for key in self.cameras]
        state = {key: observation[f"state.{key}"] for key in STATE}
        for frames in images:
            assert (frames.dtype, frames.shape) == (np.uint8, (1, len(self.offsets), 256, 256, 3))
        for values in state.values():
            assert (values.dtype, values.shape[:2]) == (np.float32, (1, 1))
        assert isinstance(observation[LANGUAGE], list)
        session = options["session_ids"][0] if options else None
        first = session not in self.calls or (options and options["reset_memory"][0])
        self.calls[session] = 0 if first else self.calls[session] + 1
        seen = Seen(
            [frames[0] for frames in images],
            {key: values[0, 0] for key, values in state.items()},
            observation[LANGUAGE][0],
            self.calls[session],
        )
        chunk = np.asarray(self.think(seen), np.float32)[None, :16]
        parts = {f"action.{key}": chunk[..., columns] for key, columns in ACTIONS.items()}
        return parts if self.dialect == "n1.5" else [parts, {}]


def _to_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return {"__ndarray_class__": True, "as_npy": file.getvalue()}


def _from_npy(fields):
    return np.load(io.BytesIO(fields["as_npy"])) if "as_npy" in fields else fields


@contextmanager
def openpi(think=still, greeting_delay=0):
    from openpi_server.websocket_policy_server import WebsocketPolicyServer

    class Server(WebsocketPolicyServer):
        async def _handler(self, websocket):
            self.call = -1
            await asyncio.sleep(greeting_delay)
            await super()._handler(websocket)

        def infer(self, request):
            self.call += 1
            names = ("image", "right_image", "wrist_image")
            images = [request[f"observation/{name}"][None] for name in names]
            assert {(image.dtype.name, image.shape) for image in images} == {
                ("uint8", (1, 224, 224, 3))
            }
            parts = np.split(request["observation/state"], [3, 7, 10, 14])
            state = dict(zip([STATE[n] for n in (0, 1, 3, 4, 2)], parts, strict=True))
            return {"actions": think(Seen(images, state, request["prompt"], self.call))}

    with closed_port() as port:
        server = Server(None, "127.0.0.1", port)
    server._policy = server
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        loop = runner.get_loop()
        task = loop.create_task(server.run())
        loop.run_until_complete(asyncio.sleep(0.05))

        def serve():
            with suppress(asyncio.CancelledError):
                loop.run_until_complete(task)

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield f"ws://127.0.0.1:{port}"
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.join()


@contextmanager
def vla_eval(think=still, chunk_size=16):
    from vla_eval import serve_background
    from vla_eval.model_servers.predict import PredictModelServer

    class Server(PredictModelServer):
        def predict(self, obs, ctx):
            seen = Seen(
                [obs["images"][f"video.{key}"][None] for key in CAMERAS],
                {key: obs["state"][f"state.{key}"] for key in STATE},
                obs["task_description"],
                ctx.step // (chunk_size or 1),
            )
            return {"actions": think(seen)}

    with serve_background(Server(chunk_size=chunk_size)) as handle:
        yield handle.url


# Each server, and the actions that its makers execute for each call.
CHUNKS = {"rldx": 8, "n1.5": 16, "n1.6": 8, "n1.7": 8, "openpi": 5, "vla-eval": 16}


def serving(protocol, think=still):
    if protocol == "openpi":
        return openpi(think)
    return vla_eval(think) if protocol == "vla-eval" else replying(ZeroMQ(protocol, think))
