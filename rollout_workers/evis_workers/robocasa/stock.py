"""RoboCasa's own reset-and-step loop, as the yardstick for outcomes and for speed."""

from typing import TYPE_CHECKING

from evis_workers.robocasa.runner import RoboCasaRunner
from evis_workers.robocasa.setup import Attributes, Setup

if TYPE_CHECKING:
    from evis_workers.robocasa.scene import BaseScene


class StockRunner(RoboCasaRunner):
    """The same trials, each by ``env.reset()`` and ``env.step()`` in the whole kitchen.

    With cameras, every step renders all three into ``scene.drive.observation``.
    """

    def build(self, setup: Setup, attributes: Attributes) -> "BaseScene":
        from evis_workers.robocasa.scene import StockScene

        return StockScene(setup, attributes, self.cameras)
