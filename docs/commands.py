"""Write commands.md from the commands' own help."""

from inspect import cleandoc
from pathlib import Path

import click

from lab.cli import main

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """\
# Commands

Every command takes `--db FILE`; the default is `lab.db`, or `VLPLAB_DB`. Results go to standard
output and progress to standard error. Bad input gives one message and a non-zero exit status.
"""


def page() -> str:
    root = click.Context(main, info_name="vlplab")
    commands = {name: main.get_command(root, name) for name in main.list_commands(root)}
    sections = [_section(click.Context(c, root, name)) for name, c in commands.items() if c]
    return "\n".join([INTRODUCTION, *sections])


def _section(context: click.Context) -> str:
    command = context.command
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    lines = [f"## {context.info_name}", "", f"`{usage}`", "", cleandoc(command.help or ""), ""]
    shown = [p for p in command.params if isinstance(p, click.Option) and p.name != "db_path"]
    records = [option.get_help_record(context) for option in shown]
    if options := [record for record in records if record]:
        lines += ["| Option | |", "|---|---|"]
        for flags, text in options:
            cells = (f"`{flags}`", " ".join(text.split()))
            lines.append("| {} | {} |".format(*(cell.replace("|", r"\|") for cell in cells)))
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
