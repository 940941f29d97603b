"""Experts with no memory, so that they can say what to do in any state that a policy gets into."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from evis_workers.robocasa.frame import Array, Pose
from evis_workers.robocasa.skills.drawer import FROM_THE_LEFT, FROM_THE_RIGHT, SLANT
from evis_workers.robocasa.skills.senses import CLOSED, OPEN, Senses, length, steer
from evis_workers.robocasa.skills.transfer import DOWN

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene

# A command is held for five steps, so the usual gains would overshoot.
_GAIN = 0.5


class Advice(NamedTuple):
    """In the drawer's axes. ``target`` is from the hand to what it is working on."""

    move: Array
    turn: Array
    grip: float
    target: Array


class Teacher(Senses, ABC):
    distances: ClassVar[tuple[float, float]]
    """The least and greatest y of the starts that it teaches."""
    follows: ClassVar["type[Teacher] | None"] = None
    """The teacher of the stage before."""
    objects: ClassVar[tuple[str, ...]] = ()
    """RoboCasa's names for what it moves."""

    @abstractmethod
    def advise(self) -> Advice: ...

    def label(self) -> tuple[Array, Array]:
        """The command and the target, in the base's axes."""
        move, turn, grip, target = self.advise()
        action = self.action(steer(move, turn, grip, _GAIN))
        return action[:7], self.frame.axes @ target @ self.robot.base_axes

    def is_within_reach(self) -> bool:
        """Whether a lesson from where the robot stands is worth trying."""
        return length(np.array(self.scene.pose[:2])) < 0.74

    def draw_start(self, rng: np.random.Generator) -> Pose:
        """Beside the drawer, so that it is the first one on the side that the instruction names."""
        across = self.scene.fixture.size[0] / 2 + rng.uniform(0.0, 0.32)
        side, out = rng.choice([-1, 1]), rng.uniform(*self.distances)
        return Pose(side * across, out, rng.uniform(-0.35, 0.35))


def _ramp(value: float, low: float, high: float) -> float:
    return min(1.0, max(0.0, (value - low) / (high - low)))


class OpenDrawer(Teacher):
    name, environment, horizon = "open-drawer", "OpenDrawer", 200
    distances = 0.2, 0.62

    def advise(self) -> Advice:
        is_right = self.scene.pose.x > 0
        turn = self.turn_to(*((FROM_THE_RIGHT, -SLANT) if is_right else (FROM_THE_LEFT, SLANT)))
        offset, gap = self.handle() - self.hand(), self.finger_gap()
        miss = length(offset * [0.4, 1, 0.7])
        if 0.008 < gap < 0.034 and miss < 0.035:
            return Advice(offset * [1, 0, 1] - [0, 0.08, 0], turn, CLOSED, offset)
        if miss < 0.016 and gap > 0.008:
            return Advice(offset, turn, CLOSED, offset)
        # Keep out in front of the counter until the hand is low, level and open.
        askew = (
            abs(offset[2]) + 0.4 * abs(offset[0]) + 0.05 * length(turn) + 0.5 * max(0, 0.05 - gap)
        )
        stand_off = 0.06 * _ramp(askew, 0.025, 0.06) + 0.08 * _ramp(askew, 0.06, 0.16)
        return Advice(offset - [0, stand_off - 0.004, 0], turn, OPEN, offset)


class CloseDrawer(Teacher):
    name, environment, horizon = "close-drawer", "CloseDrawer", 160
    distances = -0.04, 0.4
    # Pointing down and into the drawer, so that the wrist clears the counter.
    _PUSHING = (
        np.array([[1, 0, 0], [0, math.cos(0.7), -math.sin(0.7)], [0, math.sin(0.7), math.cos(0.7)]])
        @ DOWN
    )

    def advise(self) -> Advice:
        offset = self.handle() - self.hand()
        aim = offset + np.array([0, 0, 0.01])
        if (offset[1] < 0.0 and offset[2] < -0.05) or offset[1] < -0.06:
            # Over the drawer: come out in front of it before going down.
            aim += [0, -0.08, 0.16]
        else:
            askew = abs(aim[2]) + 0.5 * abs(aim[0])
            aim[1] += 0.09 - 0.16 * _ramp(askew, 0.03, 0.08)
        return Advice(aim, self.turn_to(self._PUSHING, 0), CLOSED, offset)


class CounterToDrawer(Teacher):
    name, environment, horizon = "counter-to-drawer", "PickPlaceCounterToDrawer", 220
    distances = -0.04, 0.25
    objects: ClassVar[tuple[str, ...]] = ("obj",)
    _ABOVE_COUNTER, _REACH = 0.1, 0.72

    def __init__(self, scene: "BaseScene") -> None:
        super().__init__(scene)
        env, drawer = scene.env, scene.fixture
        self._bodies = [self.robot.data.body(env.obj_body_id[name]) for name in self.objects]
        self._top = env.counter.pos[2] + env.counter.size[2] / 2 - self.frame.origin[2]
        self._edge = self.frame.local(drawer.pos)[1] - drawer.size[1] / 2

    def is_within_reach(self) -> bool:
        base = self.robot.base_position
        return all(length((body.xpos - base)[:2]) < self._REACH for body in self._bodies)

    def advise(self) -> Advice:
        hand, gap, level = self.hand(), self.finger_gap(), self.turn_to(DOWN, 0)
        above = self._top + self._ABOVE_COUNTER - hand[2]
        places = [(self.frame.local(body.xpos), body) for body in self._bodies]
        left = [
            (thing, body)
            for thing, body in places
            if thing[2] > self._top - 0.06 or length(thing - hand) < 0.03
        ]
        if not left:
            return Advice(np.array([0, 0, 0.1]), level / 4, OPEN, np.zeros(3))
        thing, body = min(left, key=lambda each: length(each[0] - hand))
        offset = thing - hand
        place = np.array([0, self._edge - 0.17, self._top + 0.02]) - hand
        is_in_hand = length(offset * [1, 0.4, 1]) < 0.025
        if is_in_hand and length(place * [0.6, 1, 0.5]) < 0.04:
            return Advice(place, level / 2, OPEN, place)
        if is_in_hand and 0.012 < gap < 0.04:
            clear = _ramp(hand[2], self._top + 0.01, self._top + 0.05)
            height = place[2] if hand[1] < self._edge - 0.1 else above - 0.03
            if hand[1] < self._edge - 0.1:
                clear = 1
            return Advice(np.array([*place[:2] * clear, height]), level * clear, CLOSED, place)
        turn = self.turn_to(DOWN, self.yaw_of(body))
        if length(offset * [1, 0.6, 1]) < 0.016 and gap > 0.012:
            return Advice(offset, turn, CLOSED, offset)
        askew = length(offset[:2]) + 0.04 * length(turn) + max(0, 0.05 - gap)
        hover = 0.06 * _ramp(askew, 0.025, 0.06) + 0.08 * _ramp(askew, 0.06, 0.2)
        move = offset + np.array([0, 0, hover - 0.004])
        # Up before across, since the counter's edge is in the way.
        move[:2] *= _ramp(hand[2], self._top - 0.04, self._top + 0.01)
        return Advice(move, turn, OPEN, offset)


class StowUtensils(CounterToDrawer):
    """The second stage. It begins with the handle in the hand."""

    name, environment, horizon = "drawer-utensil-sort", "DrawerUtensilSort", 420
    distances = 0.25, 0.48
    objects = ("utensil1", "utensil2")
    follows = OpenDrawer

    def advise(self) -> Advice:
        offset, level = self.handle() - self.hand(), self.turn_to(DOWN, 0)
        if length(level) < 0.9:
            return super().advise()
        if offset[1] < 0.035 and offset[2] > -0.04:
            back = offset - [0, 0.08 if self.finger_gap() > 0.05 else 0, 0]
            return Advice(back, np.zeros(3), OPEN, offset)
        # Turn and come forward only once the hand is clear of the drawer's front.
        clear = _ramp(-offset[2], 0.06, 0.16)
        return Advice(
            offset + np.array([0, 0.15 * clear - 0.06, 0.26]), level * clear, OPEN, offset
        )


TEACHERS: dict[str, type[Teacher]] = {
    kind.name: kind for kind in (OpenDrawer, CloseDrawer, CounterToDrawer, StowUtensils)
}
