"""The root of the command tree. A command's module is imported only when it is asked for."""

from importlib import import_module
from typing import Any

import click

from evis.errors import EvisError, describe


class LazyGroup(click.Group):
    """A group whose commands are named as "module:attribute" under ``evis_cli.commands``."""

    def __init__(self, *args: Any, members: dict[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.members = members

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.members)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.members:
            return None
        module, attribute = self.members[cmd_name].split(":")
        command: click.Command = getattr(import_module(f"evis_cli.commands.{module}"), attribute)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EvisError as error:
            raise click.ClickException(str(error)) from error
        except ValueError as error:
            # Imported this late because pydantic would double the time of `evis --help`.
            from pydantic import ValidationError

            if isinstance(error, ValidationError):
                raise click.ClickException(describe(error.errors())) from error
            raise


@click.group(
    cls=LazyGroup,
    members={
        "demo": "demo:demo",
        "serve": "serve:serve",
        "task": "catalog:task",
        "context": "catalog:context",
        "site": "sites:site",
        "import": "history:import_",
        "imports": "history:imports",
        "export": "history:export",
        "collect": "collect:collect",
        "search": "search:search",
        "searches": "search:searches",
        "resume": "search:resume",
        "cancel": "search:cancel",
        "answers": "answers:answers",
        "void": "voids:void",
        "voids": "voids:voids",
        "worker": "worker:worker",
        "doctor": "doctor:doctor",
        "costs": "costs:costs",
        "dashboard": "dashboard:dashboard",
        "skills": "skills:skills",
        "token": "token:token",
        "db": "db:db",
        "bench": "bench:bench",
    },
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="evis")
def main() -> None:
    """Find a reliable start pose for a frozen robot skill in the fewest rollouts."""
