"""evis serve."""

import click

from evis import limits
from evis_cli import options
from evis_cli.commands.db import explained


@click.command()
@click.option("--host", default="127.0.0.1", help="0.0.0.0 admits other machines.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 takes any free port.")
@options.database_url
@click.option(
    "--lease-seconds",
    type=click.FloatRange(0.1, limits.LEASE_SECONDS),
    default=60.0,
    envvar="EVIS_LEASE_SECONDS",
    show_envvar=True,
    help="How long a worker may stay silent before its rollout is issued again.",
)
@click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning"]),
    default="info",
    help="debug also logs each request that succeeded.",
)
def serve(host: str, port: int, database_url: str, lease_seconds: float, log_level: str) -> None:
    """Run the service.

    EVIS_TOKEN sets the admin token. Without it, the first start makes one and saves it where
    this user's other evis commands find it.
    """
    from evis_service import logs, tokens
    from evis_service.server import Server
    from evis_service.settings import Settings

    logs.configure(log_level)
    with explained():
        server = Server(Settings(database_url, tokens.admin_token(), lease_seconds), host, port)
    server.serve_forever()
