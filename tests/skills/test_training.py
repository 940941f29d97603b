"""The method: examples, loss, training and switching."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from evis_skills import (
    BadState,
    Chain,
    Dataset,
    Demonstration,
    Identity,
    Settings,
    SkillError,
    SubPolicy,
    evaluate,
    record,
)
from evis_skills.episodes import demonstrate
from evis_skills.examples import subtask_examples
from evis_skills.network import Objective, gaussian_loss
from evis_skills.training import train
from support.skills import Errand

QUICK = Settings(steps=1000, hidden=(32, 32))


@pytest.fixture(scope="module")
def errands():
    return record(Errand(), 60)


@pytest.fixture(scope="module")
def chain(errands):
    return train(errands, QUICK.faithful())


@pytest.fixture
def ramp():
    """States are (step, speed) and actions (move, grip), with a transition at step 40."""
    steps = np.arange(51.0)
    demo = Demonstration(np.c_[steps, steps + 1], np.c_[steps + 2, steps + 3], (40,))
    return Dataset([demo], ("first", "second"), Identity(velocities=(1,), held_actions=(1,)))


def test_without_padding_only_the_transition_step_terminates(ramp):
    first, second = (subtask_examples(ramp, h, Settings(padding=False)) for h in (0, 1))
    assert first.states[:, 0].tolist() == list(range(41))
    assert first.stops.tolist() == [-1] * 40 + [1]
    assert second.states[:, 0].tolist() == list(range(40, 51))
    assert second.stops.tolist() == [-1] * 10 + [1]


def test_padding_doubles_a_subtask_with_noise_centred_on_the_identity(ramp):
    examples = subtask_examples(ramp, 0, Settings(padding_noise=0.1).faithful())
    assert examples.stops.tolist() == [-1] * 40 + [1] * 40
    for rows, still, scaling in (
        (examples.states, [40, 0], examples.state_scaling),
        (examples.actions, [0, 43], examples.action_scaling),
    ):
        noise = (rows[40:] - still) / scaling.spread
        assert np.abs(noise).max() <= 0.1
        assert (noise.min(axis=0) < -0.05).all()
        assert (noise.max(axis=0) > 0.05).all()


def test_by_default_half_the_padding_keeps_its_velocity(ramp):
    speeds = subtask_examples(ramp, 0, Settings(padding_noise=0)).states[40:, 1]
    assert sorted(speeds) == [0] * 20 + [41] * 20


def test_the_loss_is_the_gaussian_negative_log_likelihood():
    mean, raw, targets = np.random.default_rng(0).normal(size=(3, 5, 4))
    expected = -norm.logpdf(targets, mean, 0.1 + np.logaddexp(0, raw)).sum(axis=1).mean()
    loss = gaussian_loss(np.hstack([mean, raw]), targets, Objective(0.1, 0.0))
    assert float(loss) + 2 * np.log(2 * np.pi) == pytest.approx(expected, rel=1e-5)


def test_a_chain_does_what_one_policy_cannot(errands, chain):
    whole = [replace(demo, transitions=()) for demo in errands.demonstrations]
    flat = train(Dataset(whole, ("whole",)), replace(QUICK, padding=False, steps=2000))
    unseen = range(1000, 1040)
    assert sum(episode.success for episode in evaluate(Errand(), chain, unseen)) >= 38
    assert sum(episode.success for episode in evaluate(Errand(), flat, unseen)) <= 10


def test_parallel_and_sequential_training_give_the_same_chain(errands):
    steps = []
    settings = replace(QUICK, steps=250)
    one, two = (train(errands, settings, workers=n, progress=steps.append) for n in (1, 2))
    assert sum(steps) == 2 * 2 * 250
    for a, b in zip(one.policies, two.policies, strict=True):
        for (weights, _), (same, _) in zip(a.layers, b.layers, strict=True):
            np.testing.assert_array_equal(weights, same)


def test_a_change_of_units_changes_nothing(errands, chain):
    moved = [
        replace(demo, states=1000 * demo.states + 50, actions=0.01 * demo.actions)
        for demo in errands.demonstrations
    ]
    other = train(replace(errands, demonstrations=moved), QUICK.faithful())
    state = errands.demonstrations[0].states[3]
    np.testing.assert_allclose(
        100 * other.start().act(1000 * state + 50), chain.start().act(state), atol=0.05
    )


def test_a_subtask_ignores_the_columns_it_may_not_see(errands):
    out, back = train(errands, replace(QUICK, steps=250, inputs={"out": (2, 3)})).policies
    here, there = np.array([[0, 0, 0.5, 0.5], [9, -9, 0.5, 0.5]], np.float32)
    assert out(here)[1] == out(there)[1]
    assert back(here)[1] != back(there)[1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inputs": {"home": (0,)}}, "no sub-task is named 'home'"),
        ({"inputs": {"out": (4,)}}, "column 4 is outside 0 to 3"),
        ({"inputs": {"out": ()}}, "no state columns"),
        ({"learning_rate": 1e30}, "diverged"),
        ({"learning_rate": float("nan")}, "must be above 0"),
        ({"threshold": 1.0}, "between -1 and 1"),
    ],
)
def test_bad_settings_are_named(errands, changes, message):
    with pytest.raises(SkillError, match=message):
        train(errands, replace(QUICK, **changes))


def scripted_chain(threshold=0.0):
    """Sub-policy h acts with h, and its termination indicator is the state."""
    policies = tuple(
        SubPolicy(f"s{h}", ((np.array([[0.0, 1.0]]), np.array([h, 0.0])),)) for h in range(3)
    )
    return Chain(policies, {"x": 1}, np.array([0.0]), np.array([1.5]), threshold)


def test_switching_goes_forwards_only_one_subtask_a_step():
    run = scripted_chain().start()
    seen = [(run.act([x])[0], run.subtask, run.done) for x in (-0.01, 0.0, -1, 1, -1, 1, -1)]
    assert seen == [
        (0, 0, False),
        (1, 1, False),
        (1, 1, False),
        (1.5, 2, False),
        (1.5, 2, False),
        (1.5, 2, True),
        (1.5, 2, True),
    ]


def test_a_higher_threshold_waits():
    run = scripted_chain(0.5).start()
    assert [run.act({"x": x})[0] for x in (0.4, 0.5)] == [0, 1]


@pytest.mark.parametrize("state", [[1, 2], [[1]], {"y": 1}, {"x": [1, 2]}])
def test_a_state_of_the_wrong_form_is_refused(state):
    with pytest.raises(BadState):
        scripted_chain().start().act(state)


def test_recording_stores_the_experts_action_and_applies_a_disturbed_one():
    demo = demonstrate(Errand(), 0)
    out = slice(demo.transitions[0])
    np.testing.assert_allclose(demo.actions[out], np.clip(5 * demo.states[out, 2:], -1, 1), 1e-5)
    assert not np.allclose(np.diff(demo.states[:, :2], axis=0), 0.1 * demo.actions[:-1], atol=1e-3)


def test_recording_gives_up_on_an_expert_that_fails():
    hurried = Errand()
    hurried.horizon = 3
    with pytest.raises(SkillError, match="succeeded in 0 of 20"):
        record(hurried, 200)
