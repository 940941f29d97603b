"""The paper's three environments by name. Importing this loads no simulator."""

import contextlib
import io
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evis_skills import Environment

NAMES = ("fetch", "multifetch", "kitchen")


def environment(name: str) -> "Environment":
    # On import it prints a notice about environments that are not used here.
    with contextlib.redirect_stderr(io.StringIO()):
        import gymnasium_robotics  # noqa: F401

    from evis_benchmarks.skills.fetch import Fetch
    from evis_benchmarks.skills.kitchen import Kitchen
    from evis_benchmarks.skills.multifetch import MultiFetch

    kinds: dict[str, type[Fetch | Kitchen]]
    kinds = {"fetch": Fetch, "multifetch": MultiFetch, "kitchen": Kitchen}
    return kinds[name]()
