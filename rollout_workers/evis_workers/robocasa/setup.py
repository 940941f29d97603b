"""What a task's ``setup`` and a context's ``attributes`` hold for RoboCasa."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from evis.errors import describe
from evis_workers.errors import SetupError
from evis_workers.robocasa.assets import Assets

Identifier = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=100)]
ObjectSplit = Literal["pretrain", "target"]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise SetupError(
                f"RoboCasa cannot use {where} ({describe(error.errors())}). The fields are "
                f"{', '.join(cls.model_fields)}."
            ) from None


class Condition(_Strict):
    """Bounds on how far the reference fixture is open: 0 is shut and 1 is RoboCasa's open."""

    opened: float | None = Field(None, gt=0)
    closed: float | None = Field(None, ge=0, lt=1)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.opened is None and self.closed is None:
            raise ValueError("give `opened` or `closed`")
        return self

    def holds(self, opening: float) -> bool:
        return (self.opened is None or opening >= self.opened) and (
            self.closed is None or opening <= self.closed
        )


class Stage(_Strict):
    """One stage of a task. The last one always ends by RoboCasa's success check."""

    skill: str | None = Field(None, max_length=200)
    """``scripted:NAME``, ``learned:NAME`` or ``file:NAME``; none when a policy is served."""
    instruction: str | None = Field(None, max_length=1000)
    """``{side}`` becomes left or right. RoboCasa's own instruction by default."""
    horizon: int | None = Field(None, ge=1, le=20_000)
    """Control steps, at 20 Hz. RoboCasa's own horizon for the environment by default."""
    until: Condition | None = None
    """What must hold for the stage to count as completed."""
    handoff: Literal["condition", "skill"] | None = None
    """Hand over as soon as ``until`` holds, or when the skill ends itself. By default the
    first if there is an ``until``, and the second otherwise."""

    @property
    def hands_over_early(self) -> bool:
        return self.until is not None and self.handoff != "skill"

    @model_validator(mode="after")
    def _has_its_condition(self) -> Self:
        if self.handoff == "condition" and self.until is None:
            raise ValueError("a handoff by condition needs `until`")
        return self


class ParkingError(_Strict):
    """Standard deviations of where the base really stops."""

    position: float = Field(0.01, ge=0, le=1)
    yaw: float = Field(0.015, ge=0, le=1)


class Setup(_Strict):
    simulator: Literal["robocasa"] = "robocasa"
    environment: Identifier
    fixture: Identifier | None = None
    """The reference that poses are measured from; by default the one RoboCasa spawns at."""
    stages: dict[str, Stage] = Field(default_factory=dict)
    parking_error: ParkingError = ParkingError()
    simplify: bool = False
    """Weld whatever the task does not refer to. Ignored with cameras among real assets."""
    object_split: ObjectSplit | None = None
    """The objects that are drawn from, in contexts that do not say."""

    def ordered(self, names: list[str]) -> list[Stage]:
        """The stages in the task's order. A task with one stage need not describe it."""
        if not self.stages and len(names) == 1:
            return [Stage()]
        if self.stages.keys() != set(names):
            raise SetupError(
                f"The task's stages are {', '.join(names)}, "
                f"but its setup describes {', '.join(self.stages) or 'none'}."
            )
        return [self.stages[name] for name in names]


class Attributes(_Strict):
    layout: int = Field(ge=1, le=60)
    style: int = Field(1, ge=1, le=60)
    seed: int = Field(0, ge=0, lt=2**63)
    """Draws the fixture, the objects and their places, once for all trials."""
    fixture: str | None = Field(None, max_length=200)
    """The reference fixture's name in the layout, if the seed is not to choose it."""
    assets: Assets | None = None
    object_split: ObjectSplit | None = None
