"""evis bench fleet."""

import click

from evis_cli import options
from evis_cli.commands.bench import show

_MAIN = "open-drawer-ik"


@click.command()
@click.option("--skill", default=_MAIN, help="A shipped recording.")
@click.option("--draws", type=click.IntRange(1), default=96, help="Histories to draw.")
@click.option("--weak-draws", type=click.IntRange(0), default=8, help="For the 0.7 skill.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Fixes its random choices.")
@options.as_json
def fleet(skill: str, draws: int, weak_draws: int, seed: int, as_json: bool) -> None:
    """Replay kitchens through six months of production, in which a third of them change.

    It compares watching the runs with qualifying once and with requalifying on a schedule.
    """
    from evis_benchmarks.fleet import comparison
    from evis_workers.runners.recordings import read_recording, shipped_recordings

    if skill not in (shipped := shipped_recordings()):
        raise click.BadParameter(f"choose one of {', '.join(shipped)}", param_hint="--skill")
    recording = read_recording(shipped[skill])
    # The other half of these guided the design of the search.
    targets = recording.contexts[1::2] if skill == _MAIN else recording.contexts
    figures = comparison.compare(comparison.fleet(recording, targets, draws, seed))
    if weak_draws:
        weak = comparison.weak_skill(recording, targets, weak_draws, seed)
        figures |= {f"weak.{name}": value for name, value in weak.items()}
    result = {"benchmark": "fleet", "skill": skill, "figures": figures}
    intervals = {
        name: f"{figures.pop(f'{name}.low'):,.2f} to {figures.pop(f'{name}.high'):,.2f}"
        for name in list(figures)
        if f"{name}.low" in figures and not as_json
    }
    show(result, as_json, intervals)
