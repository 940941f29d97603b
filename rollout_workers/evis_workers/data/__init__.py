"""The shipped tasks, with their skills and recorded rollouts."""

from pathlib import Path

SHIPPED = Path(__file__).parent
CAMERA_POLICIES = {version: SHIPPED / "camera" / f"{version}.policy" for version in ("v1", "v2")}
