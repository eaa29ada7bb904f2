"""Errors that reach a user as one message, with no traceback."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


class VlplabError(Exception):
    """A failure whose message names the cause and the next step."""


class InputError(VlplabError, ValueError):
    """A file, an option or an array cannot be used as given."""


class MissingExtraError(VlplabError, ImportError):
    """An optional part of vlplab is not installed."""


def require_extra(module: str, extra: str) -> None:
    """Refuse, naming the install command, unless a top-level module is installed."""
    if find_spec(module) is None:
        raise MissingExtraError(
            f'{module} is not installed; in the vlplab folder, run: pip install ".[{extra}]"'
        )


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that an optional extra brings."""
    require_extra(module.partition(".")[0], extra)
    return import_module(module)
