"""The camera policy's training and its files, with no simulator."""

import json
import zipfile

import numpy as np
import pytest
from click.testing import CliRunner

from evis_cli.main import main
from evis_skills import SkillError
from evis_skills.camera import demonstrations
from evis_skills.camera.policy import CameraPolicy
from evis_workers.data import CAMERA_POLICIES, SHIPPED


def spots(count, seed):
    """A bright spot in the wrist's picture. "Follow" moves towards it, and "flee" away."""
    rng, rows = np.random.default_rng(seed), np.zeros(count, demonstrations.ROW)
    for row in rows:
        side, way = rng.choice([-1, 1], 2)
        top, left = rng.integers(8, 48), 28 + 18 * side
        row["pictures"][2, top : top + 8, left : left + 8] = 255
        row["instruction"] = "Follow it." if way > 0 else "Flee it."
        row["command"][[0, 6]] = 0.8 * side * way, way > 0
    return rows


def evis(*words):
    return CliRunner().invoke(main, ["skills", "camera", *map(str, words)], catch_exceptions=False)


def test_what_jax_learns_from_pictures_and_words_numpy_does_from_the_file(tmp_path):
    files = [tmp_path / "a.npy", tmp_path / "b.npy"]
    for seed, file in enumerate(files):
        assert demonstrations.write([spots(30, seed), spots(0, 0), spots(20, 9)], file) == 50
    first, second = tmp_path / "first.policy", tmp_path / "second.policy"
    assert evis("train", *files, "-o", first, "--steps", 150, "--batch-size", 8).exit_code == 0
    assert "--force" in evis("train", *files, "-o", first).stderr
    options = "--steps", 2, "--batch-size", 8, "--learning-rate", 1e-4
    evis("train", files[0], "-o", second, "--from", first, *options)
    policy = CameraPolicy.load(second)
    assert policy.metadata["from"] == CameraPolicy.load(first).identity != policy.identity
    for row in spots(12, 5):
        command = policy.act(row["pictures"], row["state"], str(row["instruction"]).upper())
        assert command[[0, 6]] == pytest.approx(row["command"][[0, 6]], abs=0.45)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.write_bytes(file.read_bytes()[:-100]), "not a whole .npy file"),
        (lambda file: file.write_text("x,y\n1,2\n"), "not a whole .npy file"),
        (lambda file: np.save(file, np.array([print], object)), "not a whole .npy file"),
        (lambda file: np.save(file, np.zeros(3)), "no rows of the kind"),
        (lambda file: np.load(file, "r+")["state"].fill(np.nan), "not finite"),
    ],
)
def test_bad_demonstrations_are_refused_with_the_cause(tmp_path, spoil, cause):
    demonstrations.write([spots(2, 0)], file := tmp_path / "rows.npy")
    spoil(file)
    result = evis("train", file, "-o", tmp_path / "out.policy")
    assert (result.exit_code, cause in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("change", "weights", "cause"),
    [
        ({"version": 2}, bytes, "upgrade EVIS"),
        ({"vocabulary": "open"}, bytes, "must list words"),
        ({"vocabulary": ["open"]}, bytes, "bytes, not"),
        ({}, lambda raw: b"\xff\xff" + raw[2:], "not finite"),
    ],
)
def test_a_damaged_policy_is_refused_with_the_cause(tmp_path, change, weights, cause):
    with (
        zipfile.ZipFile(CAMERA_POLICIES["v2"]) as good,
        zipfile.ZipFile(tmp_path / "p", "w") as bad,
    ):
        bad.writestr("policy.json", json.dumps(json.loads(good.read("policy.json")) | change))
        bad.writestr("weights.f16", weights(good.read("weights.f16")))
    with pytest.raises(SkillError, match=cause):
        CameraPolicy.load(tmp_path / "p")


def test_a_chain_or_a_missing_file_is_no_policy():
    assert "no policy.json" in evis("serve", SHIPPED / "open-drawer" / "open-drawer.chain").stderr
    assert "no such file" in evis("serve", "v9").stderr


@pytest.mark.parametrize("version", CAMERA_POLICIES)
def test_a_shipped_version_saves_as_it_was(tmp_path, version):
    CameraPolicy.load(CAMERA_POLICIES[version]).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == CAMERA_POLICIES[version].read_bytes()
