"""Writes docs/reference/commands.md from the commands' own help. Run it after changing one."""

import inspect
from pathlib import Path

import click

from evis_cli.main import main

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "commands.md"
INTRODUCTION = """\
# Commands

This page lists every `evis` command and option. `evis COMMAND --help` prints the same text, and
`evis --version` prints the version. Commands that call the service find it by `EVIS_URL` and
`EVIS_TOKEN`. With neither set, they use the service on this machine and the token that it saved.

Every command exits with 0 if it worked, with 1 if something broke, and with 2 if the command line
was wrong. A command that waits for searches exits with 3 if one of them abstained.
"""


def every_command(parent):
    for name in parent.command.list_commands(parent):
        context = click.Context(parent.command.get_command(parent, name), parent, name)
        yield context
        if isinstance(context.command, click.Group):
            yield from every_command(context)


def root():
    return click.Context(main, info_name="evis", show_default=True, help_option_names=[])


def row(option, context):
    names, meaning = option.get_help_record(context)
    if option.multiple and "repeat" not in meaning.lower():
        meaning += " It can be repeated."
    cells = f"`{names}`", " ".join(meaning.split())
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def section(context):
    command = context.command
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    level = "#" * len(context.command_path.split())
    parts = [f"{level} {context.command_path}", inspect.cleandoc(command.help), command.epilog]
    if options := [each for each in command.params if isinstance(each, click.Option)]:
        rows = [row(option, context) for option in options if not option.hidden]
        table = "\n".join(["| Option | Meaning |", "|---|---|", *rows])
    if command.params:
        parts += [f"    {usage}", options and table]
    return "\n\n".join(filter(None, parts)).replace("\b\n", "")


def page():
    return "\n".join([INTRODUCTION, *(f"{section(each)}\n" for each in every_command(root()))])


if __name__ == "__main__":
    PAGE.write_text(page())
