"""`evis skills` and `evis bench skills`, on the real simulators."""

import json

import h5py
import numpy as np
import pytest
from click.testing import CliRunner

from evis_benchmarks.skills import methods
from evis_benchmarks.skills.environments import NAMES, environment
from evis_cli.commands.bench.skills import METHODS
from evis_cli.main import main
from evis_skills import Episode, evaluate, load_chain, record
from evis_skills.episodes import demonstrate, play
from evis_skills.hdf5 import write_demonstrations
from evis_skills.layout import columns
from support.skills import Errand


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def evis(line, status=0):
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def test_record_train_evaluate():
    evis("skills record fetch --episodes 40")
    evis("skills train fetch.hdf5 --steps 1000 --width 32")
    summary = json.loads(evis("skills evaluate fetch.chain --episodes 10 --json"))
    assert summary["successes"] >= 9
    assert load_chain("fetch.chain").metadata["settings"]["inputs"]
    assert "pass --force" in evis("skills record fetch", 1)
    assert "but multifetch has" in evis("skills evaluate fetch.chain --environment multifetch", 1)
    assert "choose from fetch" in evis("skills record fridge", 2)


def test_the_options_of_recording_and_training_take_effect():
    def first_actions(options):
        evis(f"skills record fetch --episodes 2 --output few.hdf5 --force {options}")
        with h5py.File("few.hdf5") as file:
            return file["data/demo_0/actions"][:3].tobytes(), next(iter(file["data/demo_0/obs"]))

    assert len({first_actions(each) for each in ("--seed 0", "--seed 5", "--noise 0")}) == 3
    key = first_actions("")[1]
    given = {"learning_rate": 0.01, "padding_noise": 0.1, "threshold": 0.5, "seed": 3}
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in given.items())
    evis(f"skills train few.hdf5 --output own.chain --steps 1 --workers 1 {flags}")
    assert load_chain("own.chain").metadata["settings"].items() >= given.items()
    assert (
        json.loads(evis("skills evaluate own.chain --episodes 1 --seed 9 --json"))["episodes"] == 1
    )
    evis(f"skills train few.hdf5 --steps 1 --obs {key}")
    assert list(load_chain("few.chain").layout) == [key]


def test_users_train_on_their_own_file(tmp_path):
    dataset = record(Errand(), 60)
    write_demonstrations(dataset, "own.hdf5")
    with h5py.File("own.hdf5", "a") as file:
        del file["data"].attrs["evis"]
        points = {name: demo.pop("transitions")[()].tolist() for name, demo in file["data"].items()}
    (tmp_path / "points.json").write_text(json.dumps(points))

    assert "demo_0 has no transition points" in evis("skills train own.hdf5", 1)
    line = "skills train own.hdf5 --transitions points.json --steps 1000 --width 32"
    assert "--hold none" in evis(line, 2)
    assert "not within columns 0 to 1" in evis(f"{line} --hold 2", 1)
    assert "one of position, to_shop" in evis(f"{line} --hold none --velocity speed", 1)
    assert "3 sub-tasks need 2" in evis(f"{line} --hold none --subtasks a,b,c", 1)
    assert "names must differ" in evis(f"{line} --hold none --subtasks a,a", 1)
    assert "leaves out our additions" in evis(f"{line} --faithful --variance-weight 1", 2)
    evis(f"{line} --hold none --subtasks out,back --sees out=to_shop")

    chain = load_chain("own.chain")
    assert chain.subtasks == ("out", "back")
    assert chain.metadata["settings"]["inputs"] == {"out": [2, 3]}
    assert sum(episode.success for episode in evaluate(Errand(), chain, range(500, 520))) >= 18
    assert "pass --environment" in evis("skills evaluate own.chain", 2)


@pytest.mark.parametrize("name", NAMES)
def test_an_expert_succeeds_and_its_episode_does_not_depend_on_the_last(name):
    simulated = environment(name)
    first, _, again = (demonstrate(simulated, seed) for seed in (1, 0, 1))
    assert first.states.shape[1] == sum(simulated.layout.values())
    assert len(first.transitions) == len(simulated.subtasks) - 1
    np.testing.assert_array_equal(first.states, again.states)
    simulated.reset(1)
    assert not simulated.succeeded()


def test_the_second_block_is_observed_as_the_first_is():
    simulated = environment("multifetch")
    simulated.reset(0)
    first, second = (simulated.simulator.data.joint(f"object{n}:joint") for n in (0, 1))
    for joint, across in ((first, 0.0), (second, 0.5)):
        joint.qpos[:3], joint.qvel[:] = [2, across, 1], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    state = simulated.step(np.array([1.0, 0, 0, 0]))
    for part, apart in (("pos", [0, 0.5, 0]), ("offset", [0, 0.5, 0]), ("rot", 0), ("vel", 0)):
        one, two = (state[list(columns(simulated.layout, [f"block{n}_{part}"]))] for n in (1, 2))
        np.testing.assert_allclose(two - one, apart, atol=1e-6)


def test_a_success_that_must_hold_is_judged_at_the_horizon():
    class Wanderer:
        """Does the errand, then walks off."""

        subtask = 0

        def __init__(self):
            self.expert, self.left = errand.expert(), False

        def act(self, state):
            self.left |= errand.succeeded()
            return np.ones(2) if self.left else self.expert(state)[0]

    errand = Errand()
    assert play(errand, Wanderer(), 0).success
    errand.must_hold = True
    assert play(errand, Wanderer(), 0) == Episode(0, False, errand.horizon, 0)


def test_gt_bc_stops_with_the_probability_that_it_learned():
    run = methods.SampledRun(None, np.random.default_rng(0))
    assert np.mean([run.terminates(np.log(1 / 3)) for _ in range(4000)]) == pytest.approx(0.25, 0.1)
    # One stop in four: the loss is least at the logit of a quarter.
    targets = np.array([[0, 1], [0, -1], [0, -1], [0, -1]], np.float32)
    losses = [
        methods.bernoulli_stop_loss(
            np.tile([0, np.log(odds), 0, 0], (4, 1)), targets, methods.Objective(0.1, 0)
        )
        for odds in (1 / 4, 1 / 3, 1 / 2)
    ]
    assert np.argmin(losses) == 1


def test_the_benchmark_reports_what_it_ran():
    assert tuple(methods.METHODS) == METHODS
    report = json.loads(
        evis(
            "bench skills --environment fetch --method bc --method gt_bc --method tasc --seeds 2 "
            "--episodes 2 --demonstrations 3 --steps 1 --jobs 1 --part success --part timing --json"
        )
    )
    assert report["figures"]["expert.fetch"] == 1
    assert report["figures"]["training.speedup"] > 0
    for method in ("bc", "gt_bc", "tasc"):
        result = report["results"][f"{method}.fetch"]
        # One gradient step teaches nothing, and the figures must show it.
        assert report["figures"][f"{method}.fetch"] == result["rate"] < 0.5
        assert (result["episodes"], len(result["by_seed"])) == (4, 2)
        assert result["interval"][0] <= result["rate"] < result["interval"][1]
