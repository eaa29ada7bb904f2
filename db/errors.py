"""What goes wrong with a database, in the user's terms."""

from collections.abc import Iterable

from optics.errors import InputError, VlplabError

_MOST_NAMES_LISTED = 30


class DatabaseError(VlplabError):
    """The database file cannot be opened, read or written."""


class UnknownNameError(InputError):
    """Nothing is stored under a name."""

    def __init__(self, what: str, name: str, known: Iterable[str]):
        super().__init__(f"there is no {what} named {name!r}; stored: {listed(known) or 'none'}")


def listed(names: Iterable[object]) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    rest = len(texts) - _MOST_NAMES_LISTED
    return ", ".join(texts[:_MOST_NAMES_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def require_name(what: str, name: str) -> None:
    """Refuse a name that could not be typed or printed."""
    if not name or name != name.strip() or not name.isprintable() or len(name) > 200:
        raise InputError(
            f"{name[:200]!r} cannot name {what}: use 1 to 200 printable characters, "
            "with no space at either end"
        )
