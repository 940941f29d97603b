"""Access tokens."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from evis.models.base import Name, Names, Reply, Request

Role = Literal["admin", "worker", "read-only", "robot"]


class TokenRequest(Request):
    name: Name
    role: Role
    contexts: Names | None = Field(None, description="Where a robot token may act.")

    @model_validator(mode="after")
    def _scopes_robots(self) -> Self:
        if (self.role == "robot") != bool(self.contexts):
            raise ValueError("a robot token needs its contexts, and no other role takes any")
        return self


class Token(Reply):
    name: str
    role: Role
    contexts: list[str] | None
    created_at: datetime


class NewToken(Token):
    token: str = Field(description="Shown this once: only its hash is stored.")


class Identity(Reply):
    role: Role


class SignIn(Reply):
    token: str
    expires_at: datetime
