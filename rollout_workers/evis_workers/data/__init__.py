"""The shipped tasks, with their skills and recorded rollouts."""

from pathlib import Path

SHIPPED = Path(__file__).parent
