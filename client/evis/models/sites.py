"""What is known of the floor for a task in a context."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evis import limits
from evis.models.base import Name, Number, Reply, Request

Metres = Annotated[Number, Field(ge=0, le=100)]
Share = Annotated[Number, Field(ge=0, le=1)]
Pair = Annotated[list[Number], Field(min_length=2, max_length=2)]
Box = Annotated[dict[Name, Pair], Field(max_length=limits.DIMENSIONS)]
Mode = Annotated[
    Literal["trinary", "scale", "raw"],
    BeforeValidator(lambda mode: mode.lower() if isinstance(mode, str) else mode),
]


class Fixture(Request):
    """Where the task's origin lies in the robot's map, in metres and radians."""

    x: Number
    y: Number
    heading: Number = Field(description="Of a robot that faces the fixture squarely.")


class MapPose(Reply):
    """A start in the robot's map, in metres and radians."""

    x: float
    y: float
    yaw: float


class Placement(Request):
    resolution: Annotated[Metres, Field(ge=1e-4, description="Of a cell's side.")]
    origin: list[Number] = Field(
        min_length=3, max_length=3, description="The x, y and yaw of the lower left corner."
    )


class OccupancyMap(Placement):
    """The keys of a ROS map's YAML file, with the image itself in place of its path."""

    image: str = Field(repr=False, description="A PGM, PNG or BMP file in base64.")
    negate: bool = False
    occupied_thresh: Share
    free_thresh: Share
    mode: Mode = "trinary"
    unknown: Literal["blocked", "free"] = Field("blocked", description="What unknown cells are.")

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.free_thresh > self.occupied_thresh:
            raise ValueError("free_thresh cannot be above occupied_thresh")
        return self


class MapOutline(Placement):
    """A stored map, without its cells."""

    width: int
    height: int


class Layout(Request):
    """All of a site but its map."""

    blocked: list[Box] = Field(
        default=[],
        max_length=limits.BOXES,
        description="Boxes of starts, each [low, high] by dimension and unbounded in the others.",
    )
    fixture: Fixture | None = None
    footprint: list[Pair] | None = Field(
        None,
        min_length=3,
        max_length=limits.CORNERS,
        description="The base's corners in metres, with x ahead and y to the left.",
    )
    robot_radius: Metres | None = Field(None, description="For a round base.")
    footprint_padding: Metres = Field(0.01, description="How far to keep clear.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for index, box in enumerate(self.blocked):
            for name, (low, high) in box.items():
                if low > high:
                    raise ValueError(f"box {index} has {name} from {low} down to {high}: swap them")
        if self.footprint and self.robot_radius is not None:
            raise ValueError("give a footprint or a robot_radius, and not both")
        return self


class SiteSpec(Layout):
    map: OccupancyMap | None = None

    @model_validator(mode="after")
    def _can_place_the_robot(self) -> Self:
        if self.map and not self.fixture:
            raise ValueError("a map needs the fixture's pose in it")
        if self.map and not self.footprint and self.robot_radius is None:
            raise ValueError("a map needs the robot's footprint or robot_radius")
        return self


class Site(Layout):
    model_config = Reply.model_config

    task: str
    context: str
    map: MapOutline | None
    candidates: int = Field(description="The free starts that a search here chooses among.")


class FloorPlan(Reply):
    """What to draw under a search, in the task's own coordinates."""

    blocked: list[dict[str, list[float]]]
    obstacles: list[list[list[float]]] = Field(description="The map's, as corners in x and y.")
