"""The chain file: what it keeps, and what it refuses."""

import contextlib
import json
import struct
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from evis_skills import BadChain, archives, load_chain, save_chain

# Version 1, spelled out: this must keep opening.
HEADER = {
    "format": "evis-chain",
    "version": 1,
    "subtasks": ["only"],
    "layout": [["x", 1], ["y", 1]],
    "hidden": [2],
    "action_size": 1,
    "threshold": 0.25,
    "metadata": {"environment": "none"},
}
WEIGHTS = [-100, 100, 1, 2, 3, -4, 0.5, 0, 2, 0, 7, 1, 1, -1]


def write(path, weights=WEIGHTS, compression=zipfile.ZIP_STORED, **changes):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("chain.json", json.dumps(HEADER | changes))
        archive.writestr("weights.f32", struct.pack(f"<{len(weights)}f", *weights))
    return path


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "a.chain")


def test_a_version_1_file_computes_what_its_weights_say(path):
    chain = load_chain(path)
    action, indicator = chain.policies[0](chain.vector({"y": 1, "x": 1}))
    assert (action.tolist(), indicator, chain.threshold) == ([10.0], -1.0, 0.25)


def test_saving_keeps_everything_and_is_repeatable(path, tmp_path):
    first, second = tmp_path / "first", tmp_path / "new" / "second"
    save_chain(load_chain(path), first)
    save_chain(load_chain(first), second)
    assert first.read_bytes() == second.read_bytes()
    with zipfile.ZipFile(first) as saved, zipfile.ZipFile(path) as original:
        assert json.loads(saved.read("chain.json")) == HEADER
        assert saved.read("weights.f32") == original.read("weights.f32")


def test_a_failed_save_leaves_the_old_file(path):
    before = path.read_bytes()
    with pytest.raises(BadChain, match="not finite"):
        save_chain(replace(load_chain(path), action_low=np.array([np.nan])), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "version 2 .* upgrade"),
        ({"format": "other"}, "another format"),
        ({"hidden": [10**12]}, "the weights have 56 bytes"),
        ({"hidden": [-2]}, "hidden must list"),
        ({"subtasks": []}, "subtasks must list"),
        ({"layout": [["x"]]}, "layout must list"),
        ({"action_size": "1"}, "action_size"),
        ({"threshold": float("nan")}, "threshold"),
        ({"metadata": []}, "metadata"),
        ({"metadata": {"note": "x" * 2**20}}, "the limit is 1048576"),
        ({"weights": WEIGHTS[:-1]}, "52 bytes, not 56"),
        ({"weights": [*WEIGHTS[:-1], float("inf")]}, "not finite"),
        ({"weights": [101, *WEIGHTS[1:]]}, "low bound"),
        ({"compression": zipfile.ZIP_BZIP2}, "stored or deflated"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(path, changes, message):
    with pytest.raises(BadChain, match=message):
        load_chain(write(path, **changes))


def test_weights_past_the_limit_are_refused(path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_WEIGHT_BYTES", 55)
    with pytest.raises(BadChain, match="56 bytes; the limit is 55"):
        load_chain(path)


def test_a_damaged_byte_never_gives_another_chain_or_another_error(path):
    whole = path.read_bytes()
    for index in range(len(whole)):
        path.write_bytes(whole[:index] + bytes([whole[index] ^ 0x55]) + whole[index + 1 :])
        with contextlib.suppress(BadChain):
            assert load_chain(path).start().act([1, 1]).tolist() == [10.0]
        path.write_bytes(whole[:index])
        with pytest.raises(BadChain):
            load_chain(path)


def test_running_a_chain_imports_numpy_alone(path):
    program = (
        "import sys; before = set(sys.modules); import evis_skills;"
        "evis_skills.load_chain(sys.argv[1]).start().act([1, 1]);"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before}"
        " - sys.stdlib_module_names)"
    )
    imported = subprocess.check_output([sys.executable, "-c", program, path], text=True).split()
    assert {name for name in imported if "cython" not in name} == {"evis_skills", "numpy"}
