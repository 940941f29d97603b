"""A camera policy as a RoboCasa skill. Only the frames that it will read are rendered."""

from collections import deque
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from evis_workers.errors import unrelated_errors
from evis_workers.policies.contract import (
    STATE_WIDTHS,
    Array,
    Needs,
    Observation,
    Policy,
    PolicyError,
    View,
)
from evis_workers.policies.identity import check_fit
from evis_workers.robocasa.setup import Stage

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene


class CameraSkill:
    """Runs a policy as its makers' loops do: observe, execute a whole chunk, observe again.

    A new stage changes the instruction at the next call. The chunk in hand, the frame history
    and the server's memory carry over, as the episode is one.
    """

    def __init__(self, policy: Policy, identity: str = "") -> None:
        self.policy = policy
        self.identity = identity
        self._opened = False
        self._plan: deque[Array] = deque()
        self._frames: dict[int, dict[str, Array]] = {}
        self._states: dict[int, dict[str, Array]] = {}

    def begin(self, scene: "BaseScene", stage: Stage, instruction: str, seed: int) -> None:
        self._scene, self._instruction = scene, instruction
        if scene.steps == 0:
            self._plan.clear()
            self._frames.clear()
            self._states.clear()
            self._open(seed)

    def act(self) -> Array:
        needs, now = self._needs, self._scene.steps
        if self._will_be_read(needs.frame_offsets):
            self._frames[now] = {key: self._look(view) for key, view in needs.views.items()}
        if self._will_be_read(needs.state_offsets):
            self._states[now] = self._scene.state()
        if not self._plan:
            observation = Observation(
                _recall(self._frames, now, needs.frame_offsets),
                _recall(self._states, now, needs.state_offsets),
                self._instruction,
            )
            self._plan.extend(_chunk(self.policy, needs, observation))
        return self._plan.popleft()

    def settings(self) -> dict[str, str]:
        """How the policy is run. The server is asked if every start so far was infeasible."""
        if not self._opened:
            self._open(0)
        return {"chunk": str(self._needs.chunk or "all")}

    @unrelated_errors()
    def _open(self, seed: int) -> None:
        self._needs = self.policy.open(seed)
        self._opened = True
        check_fit(self.identity, self._needs)

    def _will_be_read(self, offsets: tuple[int, ...]) -> bool:
        """Whether the coming call, or a later one, looks back to this step."""
        ahead, chunk = len(self._plan), self._needs.chunk or 1
        return any(-offset >= ahead and (-offset - ahead) % chunk == 0 for offset in offsets)

    def _look(self, view: View) -> Array:
        frame = self._scene.render(view.camera, view.rendered)
        if view.rendered == view.size:
            return frame
        image = Image.fromarray(frame)
        if view.rendered == 2 * view.size:
            return np.asarray(image.reduce(2))
        return np.asarray(image.resize((view.size, view.size), Image.Resampling.BILINEAR))


def probe(policy: Policy) -> Needs:
    """Make one call with a made-up observation, and check what comes back."""
    try:
        needs = policy.open(0)
        frames, states = len(needs.frame_offsets), len(needs.state_offsets)
        images: dict[str, Array] = {
            key: np.full((frames, view.size, view.size, 3), 128, np.uint8)
            for key, view in needs.views.items()
        }
        state: dict[str, Array] = {}
        for key, width in STATE_WIDTHS.items():
            state[key] = np.zeros((states, width), np.float32)
            state[key][:, -1] = "rotation" in key  # A unit quaternion.
        actions = _chunk(policy, needs, Observation(images, state, "Open the left drawer."))
    finally:
        policy.close()
    if not np.isfinite(actions).all():
        raise PolicyError(
            f"The policy at {policy.address} answers a plain observation with NaN or infinity. "
            "Check its checkpoint and its normalisation statistics."
        )
    return needs


def _chunk(policy: Policy, needs: Needs, observation: Observation) -> Array:
    actions = policy.infer(observation)
    if len(actions) < (needs.chunk or 1):
        raise PolicyError(
            f"The policy at {policy.address} gave {len(actions)} actions, but {needs.chunk} "
            "are executed for each call. Set --chunk to no more than it predicts."
        )
    return actions[: needs.chunk]


def _recall(
    history: dict[int, dict[str, Array]], now: int, offsets: tuple[int, ...]
) -> dict[str, Array]:
    """Stack the steps at ``offsets``, the first standing in for those before it; forget older."""
    steps = [max(now + offset, 0) for offset in offsets]
    stacked = {key: np.stack([history[step][key] for step in steps]) for key in history[now]}
    for step in [step for step in history if step < steps[0]]:
        del history[step]
    return stacked
