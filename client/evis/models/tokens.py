"""Access tokens."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from evis.models.base import Name, Reply, Request

Role = Literal["admin", "worker", "read-only"]


class TokenRequest(Request):
    name: Name
    role: Role


class Token(Reply):
    name: str
    role: Role
    created_at: datetime


class NewToken(Token):
    token: str = Field(description="Shown this once: only its hash is stored.")
