"""What an operator can set."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    database_url: str = field(repr=False)
    admin_token: str = field(repr=False)
    # How long a worker may stay silent, unless it asks for another time.
    lease_seconds: float = 60.0
