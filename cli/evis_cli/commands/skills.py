"""evis skills."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evis_cli import options
from evis_cli.commands.camera import camera
from evis_cli.skill_options import INPUT, OUTPUT, check_output, explained, force_option

if TYPE_CHECKING:
    from evis_skills import Dataset, Environment, Identity, Settings


def _environments() -> dict[str, Callable[[str], "Environment"]]:
    from evis_benchmarks.skills import environments
    from evis_workers.robocasa import demonstrations

    return {
        **dict.fromkeys(environments.NAMES, environments.environment),
        **dict.fromkeys(demonstrations.SKILLS, demonstrations.environment),
    }


def _environment(name: str) -> "Environment":
    known = _environments()
    if name not in known:
        raise click.UsageError(f"no environment is named {name!r}; choose from {', '.join(known)}")
    return known[name](name)


def _usual_settings(dataset: "Dataset") -> "Settings":
    """The environment's own settings, if the demonstrations are as it records them."""
    from evis_skills import Settings

    if dataset.environment and dataset.environment in _environments():
        source = _environment(dataset.environment)
        same_state = list(source.layout.items()) == list(dataset.layout.items())
        if same_state and source.subtasks == dataset.subtasks:
            return getattr(source, "settings", Settings())
    return Settings()


def _identity(dataset: "Dataset", velocity: tuple[str, ...], hold: tuple[str, ...]) -> "Identity":
    """The file's identity functions, with whatever the options declare in their place."""
    from evis_skills.layout import columns

    identity = dataset.identity
    if velocity:
        identity = replace(identity, velocities=columns(dataset.layout, _split(velocity)))
    if hold:
        held = [item for item in _split(hold) if item.lower() != "none"]
        identity = replace(identity, held_actions=columns({"all": dataset.action_size}, held))
    elif not (dataset.environment or identity.held_actions):
        # Zeroing a gripper's command would teach every sub-task to let go as it ends.
        raise click.UsageError(
            "say which action columns keep their value at rest: "
            f"--hold {dataset.action_size - 1} if the last is a gripper, --hold all if they are "
            "absolute targets, or --hold none if all are velocities or displacements"
        )
    return identity


def _split(values: tuple[str, ...]) -> list[str]:
    return [item.strip() for value in values for item in value.split(",") if item.strip()]


@click.group(commands=[camera])
def skills() -> None:
    """Train skill chains (TASC), or a camera policy, from demonstrations."""


@skills.command()
@click.argument("environment")
@click.option("-o", "--output", type=OUTPUT, help="The file to write.  [default: ENVIRONMENT.hdf5]")
@click.option("--episodes", type=click.IntRange(1, 50_000), default=200, help="Successes to keep.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The first episode's seed.")
@click.option(
    "--noise",
    type=click.FloatRange(0, 10),
    default=1.0,
    help="Scales the noise that disturbs the expert, so that it shows how to recover.",
)
@force_option
@explained()
def record(
    environment: str, output: Path | None, episodes: int, seed: int, noise: float, force: bool
) -> None:
    """Record a scripted expert in ENVIRONMENT: fetch, multifetch, kitchen or a RoboCasa skill."""
    from tqdm import tqdm

    import evis_skills
    from evis_skills.hdf5 import write_demonstrations

    output = output or Path(f"{environment}.hdf5")
    check_output(output, force)
    simulated = _environment(environment)
    with tqdm(total=episodes, desc="recording", unit="episode", disable=None) as bar:
        dataset = evis_skills.record(
            simulated, episodes, seed=seed, noise=noise, progress=bar.update
        )
    write_demonstrations(dataset, output)
    click.echo(f"Wrote {episodes} demonstrations of {', '.join(dataset.subtasks)} to {output}")


@skills.command()
@click.argument("demonstrations", type=INPUT)
@click.option(
    "-o", "--output", type=OUTPUT, help="The file to write.  [default: DEMONSTRATIONS with .chain]"
)
@click.option(
    "--transitions", type=INPUT, help='Transition points as JSON: {"demo_0": [12, 30], ...}.'
)
@click.option("--subtasks", multiple=True, metavar="NAMES", help="Such as reach,grasp,lift.")
@click.option(
    "--obs",
    multiple=True,
    metavar="KEYS",
    help="The observations that make the state.  [default: all but images]",
)
@click.option(
    "--velocity",
    multiple=True,
    metavar="COLUMNS",
    help="State columns that are zero at rest, such as robot0_joint_vel or object[7:10].",
)
@click.option(
    "--hold",
    multiple=True,
    metavar="COLUMNS",
    help="Action columns that keep their value at rest, such as 6 for a gripper; all; none.",
)
@click.option(
    "--sees",
    multiple=True,
    metavar="SUBTASK=COLUMNS",
    help="The only state columns that this sub-task sees.",
)
@click.option(
    "--variance-weight",
    type=float,
    help="Try 1 if the action changes abruptly inside a sub-task.  [default: 0]",
)
@click.option("--faithful", is_flag=True, help="TASC as published, with none of our additions.")
@click.option(
    "--steps",
    type=click.IntRange(1, 10**8),
    help="Gradient steps for each sub-task.  [default: 5000]",
)
@click.option(
    "--width",
    type=click.IntRange(1, 2048),
    help="The width of hidden layers.  [default: 128; 64 for a RoboCasa skill]",
)
@click.option("--learning-rate", type=float, help="The optimiser's peak rate.  [default: 0.003]")
@click.option(
    "--padding-noise",
    type=float,
    help="Noise on padded states, in standard deviations.  [default: 0.05]",
)
@click.option(
    "--threshold", type=float, help="The threshold of termination, in (-1, 1).  [default: 0]"
)
@click.option("--seed", type=click.IntRange(0), help="Fixes its random choices.  [default: 0]")
@click.option("--workers", type=click.IntRange(1), help="Sub-tasks at once.  [default: all cores]")
@force_option
@explained()
def train(
    demonstrations: Path,
    output: Path | None,
    transitions: Path | None,
    subtasks: tuple[str, ...],
    obs: tuple[str, ...],
    velocity: tuple[str, ...],
    hold: tuple[str, ...],
    sees: tuple[str, ...],
    faithful: bool,
    width: int | None,
    workers: int | None,
    force: bool,
    **given: Any,
) -> None:
    """Train a chain on DEMONSTRATIONS, a robomimic-style HDF5 file."""
    from tqdm import tqdm

    from evis_skills import save_chain, training
    from evis_skills.hdf5 import read_demonstrations
    from evis_skills.layout import columns
    from evis_skills.transitions import read_transitions

    output = output or demonstrations.with_suffix(".chain")
    check_output(output, force)
    if faithful and (sees or given["variance_weight"]):
        raise click.UsageError("--faithful leaves out our additions, --sees and --variance-weight")
    dataset = read_demonstrations(
        demonstrations,
        observations=_split(obs),
        transitions=read_transitions(transitions) if transitions else None,
    )
    settings = replace(
        _usual_settings(dataset),
        **{name: value for name, value in given.items() if value is not None},
    )
    if width:
        settings = replace(settings, hidden=(width, width))
    if faithful:
        settings = settings.faithful()

    named = tuple(_split(subtasks)) or dataset.subtasks
    inputs = {
        new: settings.inputs[old]
        for old, new in zip(dataset.subtasks, named, strict=False)
        if old in settings.inputs
    }
    for declaration in sees:
        subtask, _, selections = declaration.partition("=")
        inputs[subtask] = columns(dataset.layout, _split((selections,)))
    settings = replace(settings, inputs=inputs)
    dataset = replace(dataset, subtasks=named, identity=_identity(dataset, velocity, hold))

    parts = ", ".join(f"{name} ({size})" for name, size in dataset.layout.items())
    click.echo(f"{len(dataset.demonstrations)} demonstrations; the state is {parts}", err=True)
    with tqdm(total=settings.steps * len(named), desc="training", unit="step", disable=None) as bar:
        chain = training.train(dataset, settings, workers=workers, progress=bar.update)
    save_chain(chain, output)
    click.echo(f"Wrote a chain of {', '.join(named)} to {output}")


@skills.command()
@click.argument("chain_file", metavar="CHAIN", type=INPUT)
@click.option(
    "--environment", help="Where to run it.  [default: the one that its demonstrations came from]"
)
@click.option("--episodes", type=click.IntRange(1), default=100, help="How many to run.")
@click.option(
    "--seed",
    type=click.IntRange(0),
    help="The first episode's seed.  [default: 1000000, far from those that record uses]",
)
@options.as_json
@explained()
def evaluate(
    chain_file: Path, environment: str | None, episodes: int, seed: int | None, as_json: bool
) -> None:
    """Run CHAIN in unseen episodes, and report how often the whole task succeeds."""
    from scipy.stats import binomtest
    from tqdm import tqdm

    import evis_skills
    from evis_skills.episodes import FIRST_EVALUATION_SEED

    chain = evis_skills.load_chain(chain_file)
    name = environment or str(chain.metadata.get("environment", ""))
    if not name:
        raise click.UsageError(
            f"{chain_file} names no environment; pass --environment, or call "
            "evis_skills.evaluate with your own"
        )
    simulated = _environment(name)
    first = FIRST_EVALUATION_SEED if seed is None else seed
    with tqdm(
        range(first, first + episodes), desc="evaluating", unit="episode", disable=None
    ) as seeds:
        results = evis_skills.evaluate(simulated, chain, seeds)
    failures = Counter(chain.subtasks[result.subtask] for result in results if not result.success)
    successes = episodes - failures.total()
    low, high = binomtest(successes, episodes).proportion_ci()
    if as_json:
        summary = {"environment": name, "successes": successes, "episodes": episodes}
        click.echo(json.dumps(summary | {"interval": [low, high], "failures_in": failures}))
        return
    click.echo(f"{name}: {successes} of {episodes} (95% interval {low:.2f} to {high:.2f})")
    for subtask, count in failures.most_common():
        click.echo(f"  {count} failed in {subtask}")
