"""State-based skills: what each one senses, and the scripted expert that teaches it."""

from evis_workers.robocasa.motions.drawer import OpenDrawer
from evis_workers.robocasa.motions.motion import Motion
from evis_workers.robocasa.motions.transfer import StowUtensils, TakeCup

__all__ = ["MOTIONS", "Motion", "OpenDrawer", "StowUtensils", "TakeCup"]

MOTIONS: dict[str, type[Motion]] = {
    motion.name: motion for motion in (OpenDrawer, TakeCup, StowUtensils)
}
