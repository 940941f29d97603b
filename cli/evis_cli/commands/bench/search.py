"""evis bench search."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evis_cli import options
from evis_cli.commands.bench import show
from evis_cli.tables import table

if TYPE_CHECKING:
    from evis_benchmarks.search.problems import Problem
    from evis_workers.runners.recordings import Recording

_USUAL_PARTS = ("speed", "quality", "certificates")
_PARTS = (*_USUAL_PARTS, "settings", "together")
_EXISTING = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("recordings", nargs=-1, type=_EXISTING)
@click.option("--context-column", default="context", help="With none, a file is a context.")
@click.option("--outcome-column", default="outcome", help="The recording's column of outcomes.")
@click.option("--stages-column", default="stages_completed", help="Its column of stages completed.")
@click.option("--dimension", "dimensions", multiple=True, help="A column of the pose; repeatable.")
@click.option("--pi0", type=_EXISTING, help="Add the public pi0 SimplerEnv files in this folder.")
@click.option("--act", type=_EXISTING, help="Add the public ACT files in this folder.")
@click.option(
    "--part",
    "parts",
    type=click.Choice(_PARTS),
    multiple=True,
    help="What to measure.  [default: the first three, or quality with RECORDINGS or --problem]",
)
@click.option("--problem", "only", multiple=True, help="Run just these, such as narrow-peaks.")
@click.option("--method", "methods", multiple=True, help="Compare just these, such as optuna-tpe.")
@click.option(
    "--budget",
    "budgets",
    type=click.IntRange(1, 2000),
    multiple=True,
    help="Try these budgets.  [default: those of each problem]",
)
@click.option(
    "--qualification", metavar="M-of-N", help="The rule; also adaptive or none.  [default: 5-of-6]"
)
@click.option(
    "--history-contexts", type=click.IntRange(0, 1000), default=12, help="Contexts in each history."
)
@click.option(
    "--history-rollouts",
    type=click.IntRange(1, 10_000),
    default=48,
    help="Rollouts from each of those.",
)
@click.option("--draws", type=click.IntRange(1), default=24, help="Histories to draw.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Fixes its random choices.")
@click.option("--plots", type=click.Path(file_okay=False, path_type=Path), help="Save plots here.")
@options.as_json
def search(
    parts: tuple[str, ...], draws: int, seed: int, plots: Path | None, as_json: bool, **choice: Any
) -> None:
    """Replay recorded rollouts through every search method.

    RECORDINGS are your own files or folders, as `evis export --bare` writes them: the table shows
    what each budget would buy. Without them, the shipped recordings and generated problems run.
    """
    from evis_benchmarks.search import certification, leave_one_out, speed, suite, together
    from evis_benchmarks.search.recorded import read_act, read_pi0
    from evis_workers.runners.recordings import read_recording, shipped_recordings

    parts = parts or (("quality",) if choice["recordings"] or choice["only"] else _USUAL_PARTS)
    folders = (choice.pop("pi0"), read_pi0), (choice.pop("act"), read_act)
    public = [read(folder) for folder, read in folders if folder]
    problems = _problems(public, **choice) if "quality" in parts else []
    if plots:
        if not find_spec("matplotlib"):
            raise click.ClickException("--plots needs matplotlib: install evis[bench].")
        try:
            plots.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise click.ClickException(f"Cannot make {plots}: {error.strerror}.") from error

    report = suite.Report()
    if "speed" in parts:
        report.figures |= speed.run()
    suite.compare(problems, draws, seed, report)
    if "certificates" in parts:
        report.figures |= certification.run(20 * draws, seed)
    if "settings" in parts:
        report.figures |= leave_one_out.run(public, draws, seed)
    if "together" in parts:
        scripted = read_recording(shipped_recordings()["open-drawer-ik"])
        report.figures |= together.run(scripted, -(-draws // 4), seed)
    if plots:
        from evis_benchmarks.search.plots import save_plots

        save_plots(report.tables, plots)
    if as_json:
        show(report.as_json(), as_json)
        return
    for problem, results in report.tables.items():
        click.echo(f"{problem}\n{table(results.rows())}\n")
    if report.figures:
        show({"figures": report.figures}, as_json)
    for note in report.notes:
        click.echo(note)


def _problems(
    public: list["Recording"],
    recordings: tuple[Path, ...],
    context_column: str,
    outcome_column: str,
    stages_column: str,
    dimensions: tuple[str, ...],
    only: tuple[str, ...],
    history_contexts: int,
    history_rollouts: int,
    **overrides: Any,
) -> list["Problem"]:
    from evis_benchmarks.search import problems
    from evis_workers.runners.recordings import Columns, read_recording

    size = (history_contexts, history_rollouts)
    columns = Columns(context_column, outcome_column, stages_column, dimensions)
    chosen = [
        problems.recorded_problem(read_recording(path, columns), *size) for path in recordings
    ] or problems.standard_problems(*size)
    chosen += [problems.with_every_contender(problems.recorded_problem(r, *size)) for r in public]
    names = [problem.name for problem in chosen]
    if len(set(names)) < len(names):
        raise click.ClickException(f"Two recordings have the same name, among {names}: rename one.")
    for name in only:
        click.Choice(names).convert(name, None, None)
    return [_overridden(each, **overrides) for each in chosen if not only or each.name in only]


def _overridden(
    problem: "Problem",
    methods: tuple[str, ...],
    budgets: tuple[int, ...],
    qualification: str | None,
) -> "Problem":
    from evis_benchmarks.search.contenders import CONTENDERS
    from evis_search import DEFAULT_METHOD, Certificate, Plan, SearchError
    from evis_search.qualification import default_budget, least_budget, rule_of

    for method in methods:
        click.Choice(list(CONTENDERS)).convert(method, None, None)
    try:
        if qualification:
            rule = rule_of(options.qualification(qualification))
            least, usual = least_budget(rule), default_budget(rule)
            curve = sorted({least + 1, (least + usual) // 2, usual, 3 * usual // 2})
            problem = replace(problem, rule=rule, budgets=curve)
        elif isinstance(problem.rule, Certificate):
            budgets = ()
        for budget in budgets:
            Plan(DEFAULT_METHOD, budget, problem.rule)
    except SearchError as error:
        raise click.ClickException(str(error)) from error
    return replace(
        problem,
        contenders=tuple(dict.fromkeys(methods)) or problem.contenders,
        budgets=sorted(set(budgets)) or problem.budgets,
    )
