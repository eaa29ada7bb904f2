"""Paths inside a rig file, which are relative to the file."""

from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path

_KEY = "photometry"


def anchor_paths(text: str, folder: Path) -> str:
    """Make a rig file's paths absolute, so that its text means the same wherever it is kept.

    Text that is not TOML comes back as it is, for the parser to explain.
    """
    if _KEY not in text:
        return text
    import tomlkit

    with suppress(tomlkit.exceptions.TOMLKitError):
        document = tomlkit.parse(text)
        _anchor(document, folder)
        return tomlkit.dumps(document)
    return text


def _anchor(node: object, folder: Path) -> None:
    if isinstance(node, MutableMapping):
        if isinstance(path := node.get(_KEY), str):
            node[_KEY] = str((folder / Path(path).expanduser()).resolve())
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            _anchor(child, folder)
