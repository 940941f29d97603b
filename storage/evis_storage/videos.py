"""Videos of rollouts. They live in the database so that one backup holds everything."""

from sqlalchemy import Connection, select

from evis_storage.database import upsert_into
from evis_storage.schema import videos


def put(connection: Connection, rollout_id: int, mp4: bytes) -> None:
    """Keep the video, unless the rollout has one."""
    statement = upsert_into(connection.dialect.name, videos).on_conflict_do_nothing()
    connection.execute(statement, {"rollout_id": rollout_id, "mp4": mp4})


def get(connection: Connection, rollout_id: int) -> bytes | None:
    mp4: bytes | None = connection.scalar(
        select(videos.c.mp4).where(videos.c.rollout_id == rollout_id)
    )
    return mp4
