"""Served policies in RoboCasa itself. The policy plays the scripted skill's recorded actions."""

import json
from contextlib import closing

import imageio_ffmpeg
import numpy as np
import pytest
from click.testing import CliRunner

from evis import ContextSpec, EvisError, TaskSpec, read_task
from evis_benchmarks.rollouts.cameras import ATTRIBUTES, POSES, SETUP, Comparison, record
from evis_cli.main import main
from evis_workers.policies.addresses import policy_at
from evis_workers.policies.contract import Needs
from evis_workers.policies.skill import CameraSkill
from evis_workers.robocasa.episode import Episode
from evis_workers.robocasa.runner import RoboCasaRunner
from evis_workers.robocasa.scene.video import VideoRecorder
from evis_workers.robocasa.setup import Stage
from evis_workers.worker.launch import working
from evis_workers.worker.options import Options
from evis_workers.worker.reports import attempt
from evis_workers.worker.subprocess import Subprocess
from evis_workers.worker.task_selection import TaskSelector
from support.policy_servers import CHUNKS, ZeroMQ, closed_port, openpi, replying, serving, vla_eval
from support.robocasa import IN_THE_CABINET, Probe, lease
from support.workers import ROOT

POSE = POSES[0]
SCRIPTED = ROOT / "rollout_workers/evis_workers/data/open-drawer-scripted/task.yaml"
PAPER_TASKS = sorted(ROOT.glob("examples/tasks/rldx-*.yaml"))


@pytest.fixture(scope="module")
def scene():
    with closing(RoboCasaRunner()) as runner:
        scene = runner.scene(SETUP, ATTRIBUTES)
        # This process has no GL. The searches below render real frames, in their children.
        scene.render = lambda _, size: np.zeros((size, size, 3), np.uint8)
        yield scene


@pytest.fixture(scope="module")
def trial(scene):
    trial = record(scene, POSE, seed=0)
    assert scene.succeeded()
    return trial


def playing(actions, chunk):
    return lambda seen: actions.take(seen.call * chunk + np.arange(50), axis=0, mode="clip")


def served(scene, trial, protocol, actions):
    think = playing(actions, CHUNKS[protocol])
    with serving(protocol, think) as url, closing(policy_at(url)) as policy:
        return trial.run(scene, CameraSkill(policy)).outcome


@pytest.mark.parametrize("protocol", CHUNKS)
def test_actions_that_open_the_drawer_here_open_it_over_the_wire(scene, trial, protocol):
    assert served(scene, trial, protocol, trial.actions) == "success"
    assert scene.steps == len(trial.actions)


def test_the_same_actions_in_another_order_do_not(scene, trial):
    assert served(scene, trial, "rldx", np.roll(trial.actions, 5, axis=1)) == "failure"


def test_nan_in_a_rollout_is_the_policys_own_failure(scene, trial):
    skill = CameraSkill(policy_at(lambda _: np.full(12, np.nan)))
    assert trial.run(scene, skill).outcome == "failure"


@pytest.fixture
def report_from(scene):
    """Runs one lease of three steps with a policy, in the module's scene."""

    def run(where, start, chunk=None):
        skill = CameraSkill(policy_at(where, chunk, timeout=1))
        runner = RoboCasaRunner(lambda _: skill, skill_settings=skill.settings)
        runner.scene = lambda *_: scene
        setup = SETUP | {"stages": {"open": {"horizon": 3}}}
        with closing(skill.policy):
            return attempt(runner, lease("open-drawer", start, setup=setup))

    return run


@pytest.mark.parametrize(
    ("protocol", "chunk", "named"), [("rldx", None, 8), ("rldx", 8, 8), ("openpi", 2, 2)]
)
def test_the_chunk_is_recorded_even_where_the_policy_never_ran(report_from, protocol, chunk, named):
    with serving(protocol) as url:
        reports = [report_from(url, start, chunk) for start in (IN_THE_CABINET, POSE._asdict())]
    assert [report.outcome for report in reports] == ["infeasible", "failure"]
    assert {each.provenance.settings for each in reports} == {
        f"chunk={named} horizon=3 physics=fast"
    }


def test_a_lost_connection_is_unrelated_to_the_pose_but_a_policys_exception_is_not(report_from):
    start, server = POSE._asdict(), ZeroMQ("rldx")
    with closed_port() as port:
        dead = report_from(f"ws://127.0.0.1:{port}", start)
    with replying(lambda request: None if b"get_action" in request else server(request)) as url:
        hung_up = report_from(url, start)
    with serving("rldx", lambda _: 1 / 0) as url:
        raised = report_from(url, start)
    assert {each.outcome for each in (dead, hung_up, raised)} == {"error"}
    assert (dead.unrelated, hung_up.unrelated, raised.unrelated) == (True, True, False)


def test_the_instruction_changes_once_the_first_stage_holds(scene, trial):
    heard, play = [], playing(trial.actions, 8)
    stages = [
        Stage(instruction="Open the {side} drawer.", until={"opened": 0.2}),
        Stage(instruction="Go on."),
    ]

    def think(seen):
        heard.append((seen.instruction, scene.opening() >= 0.2))
        return play(seen)

    with serving("rldx", think) as url, closing(policy_at(url)) as policy:
        skill = CameraSkill(policy)
        episode = Episode(scene, trial.seed).run(POSE, [(stage, skill) for stage in stages])
    assert (episode.outcome, episode.stages_completed) == ("success", 2)
    assert set(heard) == {("Open the left drawer.", False), ("Go on.", True)}


def test_the_policy_sees_what_the_stock_gym_loop_would_show_it():
    with Subprocess(Comparison, deadline=600, recycle=1) as child:
        child.apply(Comparison.record, 1, 9)
        child.apply(Comparison.stock)
        figures = child.apply(Comparison.ours, "rldx")
    assert figures["cameras.rldx.pixels_differing"] < 0.002
    assert figures["cameras.rldx.state_gap"] < 1e-4


@pytest.mark.parametrize(("server", "chunk"), [(vla_eval, 16), (openpi, 25)])
def test_a_whole_search_on_rendered_frames(sqlite_client, scene, server, chunk, caplog):
    space = read_task(PAPER_TASKS[0]).space
    setup = {**SETUP, "stages": {"open": {"horizon": 160}}}
    task = TaskSpec(
        policy="playback-1", stages=["open"], space=space, candidates=[POSE._asdict()], setup=setup
    )
    sqlite_client.put_task("drawer", task)
    sqlite_client.put_context("kitchen", ContextSpec(attributes=ATTRIBUTES))
    search = sqlite_client.start_search("drawer", "kitchen", qualification={"m": 1, "n": 1})
    frames, actions = [], [np.zeros((1, 12))]

    def think(seen):
        """Rehearses the rollout that is out, in this process, and then plays it."""
        trial = sqlite_client.search(search.id).trials[-1]
        if seen.call == 0 and trial.state == "leased":
            actions.append(record(scene, POSE, trial.seed).actions)
        frames.append(seen.images)
        return playing(actions[-1], chunk)(seen)

    with server(think) as url:
        named = {"policy_name": "playback-1"} if server is openpi else {"tasks": ("drawer",)}
        options = Options(policy=url, chunk=chunk, max_rollouts=2, **named)
        with working(options, sqlite_client) as worker:
            worker.result(500)

    assert sqlite_client.search(search.id).configuration == POSE._asdict()
    assert ("join the history of 'playback-1'" in caplog.text) == ("tasks" in named)
    assert all(image.std() > 5 for image in frames[-1])
    assert len({image.tobytes() for image in [*frames[-1], *frames[-2]]}) == 6
    rollout = next(sqlite_client.rollouts())
    assert (rollout.provenance.policy, rollout.provenance.assets) == ("playback-1", "stand-in")
    assert "robocasa" in rollout.provenance.simulator
    assert rollout.provenance.scene == scene.fingerprint
    assert rollout.provenance.settings == f"chunk={chunk} horizon=160 physics=fast"
    assert min(rollout.timings.reset, rollout.timings.policy, rollout.timings.physics) > 0


@pytest.mark.parametrize(("flags", "physics"), [([], "fast"), (["--stock"], "stock")])
def test_a_state_based_rollout_is_filmed_on_request(sqlite_client, tmp_path, flags, physics):
    task = read_task(SCRIPTED)
    task.setup["stages"]["open"]["horizon"] = 6
    task.candidates = [POSE._asdict()]
    sqlite_client.put_task("drawer", task)
    sqlite_client.put_context(
        "kitchen", ContextSpec(attributes={"layout": 1, "assets": "stand-in"})
    )
    for _ in range(2):
        sqlite_client.start_search("drawer", "kitchen")
    ended = CliRunner().invoke(main, ["worker", "--video", "--max-rollouts", "2", *flags])
    assert ended.exit_code == 0
    assert [worker.health for worker in sqlite_client.workers()] == ["stopped"]

    first, second = sqlite_client.rollouts()
    for rollout in (first, second):
        assert rollout.provenance.settings == f"horizon=6 physics={physics}"
        (tmp_path / "rollout.mp4").write_bytes(sqlite_client.video(rollout.id))
        about, *pictures = imageio_ffmpeg.read_frames(str(tmp_path / "rollout.mp4"))
        assert (about["codec"], about["size"], len(set(pictures))) == ("h264", (256, 256), 4)
        # Compression alone makes the frames of a still picture differ a little.
        start, end = (np.frombuffer(pictures[at], np.uint8).astype(int) for at in (0, -1))
        assert (np.abs(end - start) > 40).mean() > 0.002


def test_a_video_that_cannot_be_finished_costs_no_result(scene, monkeypatch):
    def full_disk(*_, **__):
        try:
            while True:
                yield
        finally:
            raise OSError("no space left")

    monkeypatch.setattr(imageio_ffmpeg, "write_frames", full_disk)
    recorder = VideoRecorder()
    monkeypatch.setattr(recorder, "_frame", lambda _: None)
    with recorder.recording():
        episode = Episode(scene, 0, recorder.watch).run(POSE, [(Stage(horizon=2), Probe())])
    assert (episode.outcome, recorder.mp4) == ("failure", None)


def test_doctor_names_each_fault_and_its_remedy(sqlite_client):
    with closed_port() as port:
        arguments = ["doctor", "--json", "--policy", f"ws://127.0.0.1:{port}"]
        result = CliRunner().invoke(main, arguments, env={"MUJOCO_GL": "nonsense"})
    checks = {each["check"]: each for each in json.loads(result.stdout)["checks"]}
    assert result.exit_code == 1
    assert [checks[name]["status"] for name in ("simulator", "service")] == ["ok", "ok"]
    assert "kitchen" not in checks
    assert "Unset MUJOCO_GL" in checks["rendering"]["detail"]
    assert f"127.0.0.1:{port}" in checks["policy"]["detail"]


@pytest.fixture
def tasks(sqlite_client):
    for file in (*PAPER_TASKS, SCRIPTED, ROOT / "examples/tasks/pick-mug.yaml"):
        task = read_task(file)
        sqlite_client.put_task(task.name, task)
    return lambda kind, **options: sorted(
        TaskSelector(Options(**options), sqlite_client, kind and Needs(kind, 1)).tasks()
    )


def test_workers_choose_only_what_they_can_run(tasks):
    assert tasks(None) == ["open-drawer-scripted"]
    assert tasks("RLDX-1 or GR00T N1.6", policy_name="rldx-1-ft-rc365") == [
        file.stem for file in PAPER_TASKS
    ]
    with pytest.raises(EvisError, match="the server is openpi"):
        tasks("openpi")
    with pytest.raises(EvisError, match="not 'other'"):
        tasks("vla-eval", policy_name="other", tasks=["rldx-open-drawer"])
    with pytest.raises(EvisError, match="--manual"):
        tasks(None, tasks=["pick-mug"])


def test_a_servers_policy_is_never_guessed(tasks, sqlite_client):
    with pytest.raises(EvisError, match=r"--policy-name.*rldx-1-ft-rc365"):
        tasks("Python function")
    assert tasks("Python function", tasks=["rldx-open-drawer"]) == ["rldx-open-drawer"]

    second = read_task(PAPER_TASKS[0]).model_copy(update={"policy": "rldx-finetuned"})
    sqlite_client.put_task("second", second)
    with pytest.raises(EvisError, match="--policy-name"):
        tasks("RLDX-1 or GR00T N1.6", tasks=["second", "rldx-open-drawer"])
    assert tasks("vla-eval", policy_name="rldx-finetuned") == ["second"]
