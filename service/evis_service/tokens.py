"""Make, look up and revoke access tokens."""

import hashlib
import os
import secrets
import tempfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from evis import credentials
from evis.errors import EvisError, Refused
from evis.models.tokens import NewToken, Role, SignIn, TokenRequest
from evis_service import clock, refusals
from evis_storage import tokens
from evis_storage.database import Database

# A link lingers in a terminal and a browser's history, so the page trades it for a session.
_SIGN_INS = {"link": timedelta(minutes=15), "session": timedelta(hours=12)}


class Caller(NamedTuple):
    role: Role
    # None for the admin token that the service was started with.
    token_id: int | None
    name: str = "admin"
    # None for anywhere.
    contexts: list[str] | None = None
    # "link" or "session", if a short-lived sign-in stands for the token.
    sign_in: str | None = None

    def check_context(self, context: str) -> None:
        if self.contexts is not None and context not in self.contexts:
            raise Refused(f"The token {self.name!r} is not for that context.", 403)

    def check_owns(self, token_id: int | None) -> None:
        """Refuse a worker token that acts for a worker which another token registered."""
        if self.role != "admin" and self.token_id != token_id:
            raise Refused("That worker was registered with another token.", 403)


def digest(token: bytes) -> str:
    # Tokens are 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(token).hexdigest()


def _new_token(kind: str = "evis") -> str:
    return f"{kind}_{secrets.token_urlsafe(32)}"


def look_up(database: Database, admin: str, token: bytes) -> Caller | None:
    kind = token.partition(b"_")[0].decode(errors="replace")
    with database.read() as connection:
        if kind not in _SIGN_INS:
            row = tokens.with_digest(connection, digest(token))
            return None if row is None else Caller(*row)
        owner = tokens.signed_in(connection, digest(token + admin.encode()), clock.now())
    if owner is None:
        return None
    return Caller(owner.role or "admin", owner.id, owner.name or "admin", sign_in=kind)


def sign_in(database: Database, admin: str, caller: Caller) -> SignIn:
    """Its digest takes in the admin token, so that replacing that ends every sign-in."""
    if caller.sign_in == "session":
        raise Refused("A session cannot be extended. Run `evis dashboard` for a new link.", 403)
    kind = "session" if caller.sign_in else "link"
    token, until = _new_token(kind), clock.now() + _SIGN_INS[kind]
    with database.write() as connection:
        stored = {"digest": digest((token + admin).encode()), "token_id": caller.token_id}
        tokens.add_sign_in(connection, clock.now(), expires_at=until, **stored)
    return SignIn(token=token, expires_at=until)


def create_token(database: Database, request: TokenRequest) -> NewToken:
    token, now = _new_token(), clock.now()
    with database.write() as connection:
        stored = {"digest": digest(token.encode()), "created_at": now}
        if not tokens.create(connection, **request.model_dump(), **stored):
            raise refusals.conflict(f"A token is named {request.name!r}. Revoke it, or rename.")
    return NewToken(**request.model_dump(), token=token, created_at=now)


def revoke_token(database: Database, name: str) -> None:
    with database.write() as connection:
        if not tokens.revoke(connection, name, clock.now()):
            raise refusals.unknown("token", name)


def admin_token() -> str:
    """EVIS_TOKEN, or else the one saved for the local CLI, which the first start makes."""
    if token := os.environ.get("EVIS_TOKEN", "").strip():
        return token
    file = credentials.token_file()
    try:
        if not file.exists():
            _save_new_token(file)
        token = file.read_text().strip()
    except OSError as error:
        raise EvisError(
            f"The admin token could not be saved in, or read from, {file} ({error.strerror}). "
            "Set EVIS_TOKEN to a secret of your own, or XDG_CONFIG_HOME to a writable folder."
        ) from error
    if not token:
        raise EvisError(f"{file} is empty. Delete it to get a new token, or set EVIS_TOKEN.")
    return token


def _save_new_token(file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    # The draft is private from the start, and of two first starts only one can link it.
    with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft:
        draft.write(_new_token())
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            file.hardlink_to(Path(draft.name))
