"""The tutorial runs as written, and the other pages name only what exists."""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import click
import pytest

from evis_benchmarks.service.processes import free_port
from evis_cli.main import main
from support import command_page

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_as_written(text, tmp_path):
    """What a page's blocks print when they are pasted into one shell."""
    port = free_port()
    steps = [
        code if language == "sh" else f"python - <<'END'\n{code}END\n"
        for language, code in BLOCK.findall(text)
    ]
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = "".join(steps).replace("evis serve", f"evis serve --port {port}")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with (tmp_path / "output").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-ec", script],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "EVIS_URL": f"http://127.0.0.1:{port}"},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            shell.wait(400)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    printed = (tmp_path / "output").read_text()
    assert shell.returncode == 0, printed
    return printed


def test_the_readme_runs_as_written(tmp_path):
    use_it = (ROOT / "README.md").read_text().split("## Use it")[1].split("\n## ")[0]
    printed = run_as_written(use_it, tmp_path)
    assert "5 of 5 fresh trials" in printed
    assert re.search(r"^\{'x': [-.\d]+, 'y': [.\d]+\}$", printed, re.MULTILINE)


def test_the_tutorial_runs_as_written(tmp_path):
    printed = run_as_written((ROOT / "docs" / "tutorial.md").read_text(), tmp_path)
    for words in (
        "stored 60 rollouts",
        "5 of 5 fresh trials",
        "certified, at least 80%",
        "#token=",
        "lab: withdrawn",
        "lab: current",
    ):
        assert words in printed
    days = re.findall(r"^Run \d+, from .*: (\w+)", printed, re.MULTILINE)
    assert days == ["ok"] * 25 + ["FAILED"] * 6 + ["ok"] * 19


def test_the_searches_in_python_run_as_written(capsys):
    for page in ("searching.md", "reference/methods.md"):
        for language, code in BLOCK.findall((ROOT / "docs" / page).read_text()):
            if language == "python":
                exec(code, {})
    study, steps = capsys.readouterr().out.splitlines()
    assert study.startswith("accepted {'x': 0.")
    assert steps.startswith("Accepted(")


def test_the_architecture_names_only_files_that_exist():
    paths = re.findall(r"`(\w+/[\w/.]*)`", (ROOT / "ARCHITECTURE.md").read_text())
    assert "queue/reports.py" in paths
    service = ROOT / "service" / "evis_service"
    assert [
        path for path in paths if not ((ROOT / path).exists() or (service / path).exists())
    ] == []


def commands_in(page):
    text = page.read_text().replace("\\\n", " ")
    lines = [line for _, code in BLOCK.findall(text) for line in code.splitlines()]
    lines += re.findall(r"`([^`\n]+)`", BLOCK.sub("", text))
    for line in lines:
        if found := re.match(r"(?:\$ |\w+=\S+ |uv run (?:--\S+ \S+ )*)*evis ([a-z][^|&>;]*)", line):
            yield shlex.split(found[1], comments=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_and_option_exists(page):
    for words in commands_in(page):
        command, rest = main, list(words)
        while isinstance(command, click.Group) and rest and not rest[0].startswith("-"):
            command = command.get_command(click.Context(command), rest.pop(0))
            assert command, words
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        used = {word.partition("=")[0] for word in rest if word.startswith("--")}
        assert used <= known | {"--help"}, words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


def test_the_checks_above_see_the_tutorials_commands():
    assert ["context", "add", "lab"] in commands_in(ROOT / "docs" / "tutorial.md")


def test_the_command_reference_is_current_and_explains_every_option():
    written = command_page.PAGE.read_text()
    assert written == command_page.page(), "Run tests/support/command_page.py."
    assert re.findall(r"^\| `.*` \| (?:\[|\|).*", written, re.MULTILINE) == []


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\(([\w/-]+\.md)", (ROOT / "README.md").read_text())
    assert {ROOT / each for each in linked} | {ROOT / "README.md"} == set(PAGES)
