"""Tell waiting requests, in this process and in others, that a transaction changed something."""

import secrets
import threading
from collections.abc import Callable

from sqlalchemy import URL, Connection, text

EVERYTHING = "*"

_THIS_PROCESS = secrets.token_hex(8)
_NOTIFY = text("SELECT pg_notify('evis', :payload)")


def work_topic(task_id: int) -> str:
    return f"work:{task_id}"


def search_topic(search_id: int) -> str:
    return f"search:{search_id}"


def begin(connection: Connection) -> set[str]:
    """Start gathering a transaction's topics."""
    topics: set[str] = set()
    connection.info["topics"] = topics
    return topics


def notify(connection: Connection, topic: str) -> None:
    """Publish the topic if and when the transaction commits."""
    connection.info["topics"].add(topic)


def broadcast(connection: Connection, topics: set[str]) -> None:
    connection.execute(_NOTIFY, {"payload": " ".join((_THIS_PROCESS, *topics))})


def listen(url: URL, on_topic: Callable[[str], None], stop: threading.Event) -> None:
    """Pass on other processes' topics from PostgreSQL until stopped, reconnecting as needed."""
    import psycopg

    address = url.set(drivername="postgresql").render_as_string(hide_password=False)
    while not stop.is_set():
        try:
            with psycopg.connect(address, autocommit=True, connect_timeout=5) as connection:
                connection.execute("LISTEN evis")
                # Anything may have happened while nobody listened.
                on_topic(EVERYTHING)
                while not stop.is_set():
                    for notice in connection.notifies(timeout=1):
                        sender, *topics = notice.payload.split()
                        for topic in topics if sender != _THIS_PROCESS else ():
                            on_topic(topic)
        except psycopg.OperationalError:
            stop.wait(0.5)
