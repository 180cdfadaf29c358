"""The command reference, from `--help`. `make reference` rewrites docs/commands.md from it."""

import inspect

import click

from tests.support import ROOT
from toolscout.cli.main import toolscout as group

PAGE = ROOT / "docs" / "commands.md"
_WIDTH = 96
_OPENING = """\
# Commands

<!-- Written from --help by `make reference`. Change the commands' help, not this page. -->

`python -m toolscout` is the same as `toolscout`. A mistake in what you typed or gave exits with 2 \
and one line on standard error that names the cause and the fix.

| command | what it does |
|---|---|
"""


def render():
    top = click.Context(
        group, info_name="toolscout", terminal_width=_WIDTH, **group.context_settings
    )
    rows, sections = [], []
    for name in group.list_commands(top):
        command = group.get_command(top, name)
        summary = " ".join(inspect.cleandoc(command.help).split("\n\n")[0].split())
        rows.append(f"| [`{name}`](#{name}) | {summary} |\n")
        text = command.get_help(click.Context(command, parent=top, info_name=name))
        sections.append(f"\n## {name}\n\n```text\n{text}\n```\n")
    return "".join([_OPENING, *rows, *sections])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
