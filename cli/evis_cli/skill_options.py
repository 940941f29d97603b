"""What the commands under `evis skills` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from evis_skills.camera.policy import CameraPolicy

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
EXTRAS = {
    "jax": "train",
    "optax": "train",
    "h5py": "train",
    "gymnasium_robotics": "bench",
    "robocasa": "sim",
    "websockets": "policy",
    "msgpack": "policy",
}
force_option = click.option("--force", is_flag=True, help="Replace the output file if it exists.")


@contextmanager
def explained() -> Iterator[None]:
    """Show a skill's errors, and a missing extra, as messages."""
    from evis_skills import SkillError

    try:
        yield
    except SkillError as error:
        raise click.ClickException(str(error)) from error
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        raise click.ClickException(
            f"{error.name} is not installed; install EVIS with its `{EXTRAS[error.name]}` extra"
        ) from error


def check_output(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise click.ClickException(f"{path} exists; choose another output, or pass --force")


@explained()
def camera_policy(_: click.Context, __: click.Parameter, name: str | None) -> "CameraPolicy | None":
    """A shipped version, or else a file."""
    from evis_skills.camera.policy import CameraPolicy
    from evis_workers.data import CAMERA_POLICIES

    return None if name is None else CameraPolicy.load(CAMERA_POLICIES.get(name, Path(name)))
