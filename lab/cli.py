"""The `vlplab` command."""

from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from calibration.signals import Halted
from lab import commands
from optics.errors import VlplabError


class Commands(click.Group):
    """Finds commands in `lab.commands`, and turns expected failures into one message."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _modules().get(cmd_name)
        return import_module(f"{commands.__name__}.{module}").command if module else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except VlplabError as error:
            raise click.ClickException(str(error)) from error
        except Halted as halt:
            with suppress(OSError):
                click.echo(f"Stopped safely, {halt}.", err=True)
            ctx.exit(halt.exit_code)
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from error


def _modules() -> dict[str, str]:
    names = sorted(module.name for module in iter_modules(commands.__path__))
    return {name.rstrip("_").replace("_", "-"): name for name in names}


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="vlplab")
def main() -> None:
    """Run a visible light positioning testbed, real or simulated.

    New here? Try `vlplab demo`.
    """
