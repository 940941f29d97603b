"""evis worker."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from evis_cli.options import all_of

_POSITIVE = click.FloatRange(0, 30 * 86_400, min_open=True)
_GRACE_SECONDS = 20.0

# `evis doctor` shares these, so that it checks the same worker.
robocasa_options = all_of(
    click.option(
        "--task",
        "tasks",
        multiple=True,
        metavar="NAME",
        help="A task to run. Repeat for more. By default, all that it can run.",
    ),
    click.option(
        "--context",
        "contexts",
        multiple=True,
        metavar="NAME",
        help="A context that it can run in. Repeat for more. By default, any.",
    ),
    click.option(
        "--policy",
        metavar="URL",
        help="tcp://HOST:PORT (RLDX-1, GR00T), ws://HOST:PORT (openpi, vla-eval) "
        "or module:function.",
    ),
    click.option(
        "--policy-name",
        metavar="NAME",
        help="The policy that runs here. Tasks that name another are refused.",
    ),
    click.option(
        "--chunk",
        type=click.IntRange(1, 1000),
        help="Actions executed for each policy call. By default, as its makers do.",
    ),
    click.option(
        "--policy-timeout",
        type=_POSITIVE,
        default=120.0,
        metavar="SECONDS",
        help="How long one policy call may take.",
    ),
    click.option(
        "--skills",
        "skill_folders",
        multiple=True,
        type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
        help="A folder of .chain files that tasks may name.",
    ),
    click.option("--video", is_flag=True, help="Upload an MP4 of each rollout."),
    click.option("--stock", is_flag=True, help="Use RoboCasa's own, slower reset and step."),
)


@click.command()
@click.argument("function", required=False)
@robocasa_options
@click.option("--manual", is_flag=True, help="Show each start to a person, who types the outcome.")
@click.option("--replay", is_flag=True, help="Draw outcomes from the shipped recordings.")
@click.option("--name", help="For people to read. By default, the host's name.")
@click.option("-n", "count", type=click.IntRange(1, 1000), default=1, help="How many workers.")
@click.option("--ray", metavar="ADDRESS", help="Run them on this Ray cluster: HOST:PORT or auto.")
@click.option("--cpus", type=click.FloatRange(0), default=1.0, help="For each worker on Ray.")
@click.option("--gpus", type=click.FloatRange(0), default=0.0, help="For each worker on Ray.")
@click.option(
    "--deadline",
    type=_POSITIVE,
    metavar="SECONDS",
    help="Kill a rollout that takes longer.  [default: 900; none for a FUNCTION]",
)
@click.option(
    "--recycle",
    type=click.IntRange(1),
    metavar="ROLLOUTS",
    help="Replace the simulator's process this often.  [default: 5000; 200 when rendering]",
)
@click.option(
    "--grace",
    type=click.FloatRange(0, 86_400),
    metavar="SECONDS",
    help="After SIGTERM, hand back a rollout that is still running after this long.  "
    "[default: 20; a FUNCTION or a person may finish]",
)
@click.option(
    "--lease-seconds",
    type=_POSITIVE,
    metavar="SECONDS",
    help="How long it may be out of touch before its rollout goes to another worker.",
)
@click.option("--max-rollouts", type=click.IntRange(1), help="Each worker stops after so many.")
def worker(
    count: int, ray: str | None, cpus: float, gpus: float, grace: float | None, **given: Any
) -> None:
    """Run rollouts for the service at EVIS_URL.

    They run in RoboCasa, unless you give --manual, --replay or FUNCTION: your own
    module:function or file.py:function, from an evis.Lease to True, False or an evis.Report.
    """
    import logging

    from evis_workers.fleet.local import work_here
    from evis_workers.worker.options import Options
    from evis_workers.worker.shutdown import stop_on_sigterm

    options = Options(**given)
    if grace is None and not (options.function or options.manual):
        grace = _GRACE_SECONDS
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("evis_workers").setLevel(logging.WARNING if options.manual else logging.INFO)
    with suppress(KeyboardInterrupt):
        if ray:
            from evis_workers.fleet.ray import work_on_ray

            work_on_ray(options, count, ray, cpus, gpus, grace)
            return
        if options.manual:
            click.echo("Waiting for a rollout.")
        with stop_on_sigterm(grace) as stop:
            work_here(options, count, stop)
