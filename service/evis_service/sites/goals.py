"""A start as a goal in the robot's map."""

from evis.frames import Frame
from evis.models.sites import Fixture, MapPose
from evis.models.tasks import Dimension
from evis_storage.answers import AnswerRow
from evis_storage.leases import Assignment


def map_pose(place: AnswerRow | Assignment, configuration: dict[str, float]) -> MapPose | None:
    if not (place.fixture and place.site_space):
        return None
    space = [Dimension(**axis) for axis in place.site_space]
    return Frame(space, Fixture(**place.fixture)).map_pose(configuration)
