"""Which assets a kitchen is built from: RoboCasa's download, or our stand-ins."""

from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from evis_workers.errors import SetupError

Assets = Literal["real", "stand-in"]

# How the names of objects that a task does not use begin.
DISTRACTOR = "distr"

# One folder from each archive of the download that every kitchen needs.
DOWNLOADED = ("textures", "fixtures/sinks", "objects/objaverse", "objects/lightwheel")


def package_assets() -> Path:
    """RoboCasa's own asset folder. Imports nothing."""
    spec = find_spec("robocasa")
    if spec is None or spec.origin is None:
        raise SetupError("RoboCasa is not installed, so it has no assets.")
    return Path(spec.origin).parent / "models" / "assets"


def missing_downloads() -> list[str]:
    return [part for part in DOWNLOADED if not any((package_assets() / part).glob("*"))]


def installed_assets() -> Assets:
    return "stand-in" if missing_downloads() else "real"


def choose_assets(asked: Assets | None, cameras: bool) -> Assets:
    """What the context asks for, else what is installed. Cameras see stand-ins only if asked."""
    assets = asked or installed_assets()
    unasked_stand_ins = cameras and asked is None and assets == "stand-in"
    if unasked_stand_ins or (assets == "real" and installed_assets() != "real"):
        reason = "A camera policy needs" if asked is None else "The context asks for"
        raise SetupError(
            f"{reason} RoboCasa's real assets, but {package_assets()} lacks "
            f"{', '.join(missing_downloads())}. Run `python -m "
            "robocasa.scripts.download_kitchen_assets`, or use a context whose attributes say "
            "assets: stand-in."
        )
    return assets
