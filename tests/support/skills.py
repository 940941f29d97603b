"""A task small enough to learn in a test, which a policy without memory cannot do."""

import numpy as np

from evis_skills import Identity


class Errand:
    """A point goes to a shop and comes home. The state does not say which way it is going."""

    name = "errand"
    subtasks = ("out", "back")
    identity = Identity()
    horizon = 60
    must_hold = False
    action_noise = np.full(2, 0.2)

    def __init__(self):
        self.layout = {"position": 2, "to_shop": 2}

    def reset(self, seed):
        angle = np.random.default_rng(seed).uniform(0, 2 * np.pi)
        self.shop = np.array([np.cos(angle), np.sin(angle)])
        self.position = np.zeros(2)
        self.visited = False
        return self.step(np.zeros(2))

    def step(self, action):
        self.position = self.position + 0.1 * np.clip(action, -1, 1)
        self.visited |= bool(np.linalg.norm(self.position - self.shop) < 0.2)
        return np.concatenate([self.position, self.shop - self.position])

    def succeeded(self):
        return self.visited and bool(np.linalg.norm(self.position) < 0.2)

    def expert(self):
        index = 0

        def act(state):
            nonlocal index
            errors = state[2:], -state[:2], np.zeros(2)
            index += bool(np.linalg.norm(errors[index]) < 0.08)
            return np.clip(5 * errors[index], -1, 1), index

        return act
