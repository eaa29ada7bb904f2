"""Locks that every user of this computer shares, and that die with their owner."""

import getpass
import hashlib
import ipaddress
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from optics.errors import VlplabError

_SCPI_PORTS = {"4000", "5024", "5025", "5555"}
"""Ports that lead to the same instrument as its host's VXI-11 address."""


class BusyError(VlplabError):
    """Another process holds an instrument or a campaign."""


@contextmanager
def held(key: str, what: str) -> Iterator[None]:
    """Hold the lock for a key, or refuse at once, saying who has it."""
    stem = shared_path(key)
    lock, card = FileLock(stem.with_suffix(".lock"), mode=0o666), stem.with_suffix(".owner")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        owner = "another process"
        with suppress(OSError):
            owner = card.read_text(encoding="utf-8") or owner
        raise BusyError(f"{what} is in use by {owner}; wait for it, or stop it") from None
    try:
        # The card is a courtesy: a full disk must not keep anybody from making a rig safe.
        with suppress(OSError, KeyError):
            card.unlink(missing_ok=True)
            with card.open("x", encoding="utf-8", errors="replace") as file:
                file.write(_describe_this_process())
            card.chmod(0o644)
        yield
    finally:
        with suppress(OSError):
            card.unlink()
        lock.release()


def shared_path(key: str) -> Path:
    """Name a file, with no suffix, that every user of this computer can make and delete."""
    return _folder() / hashlib.sha256(os.fsencode(key)).hexdigest()[:32]


def address_key(address: str) -> str:
    """Return one spelling for all the ways of writing an instrument's address."""
    address = address.strip()
    if "://" in address:
        with suppress(ValueError):
            url = urlsplit(address)
            return _network_key(url.hostname or "", url.netloc.rpartition(":")[2])
    kind, *parts = address.split("::")
    parts = [part.lower() for part in parts if part.upper() not in ("INSTR", "SOCKET")]
    if kind.upper().startswith("TCPIP") and parts:
        return _network_key(parts[0], "".join(parts[1:]))
    if kind.upper().startswith("USB") and parts:
        with suppress(ValueError):
            parts[:2] = (str(int(number, 0)) for number in parts[:2])
        return ":".join(["usb", *parts[:3]])
    if kind.upper().startswith("GPIB") and parts:
        return ":".join(["gpib", kind[4:] or "0", *parts])
    if kind.upper().startswith("ASRL"):
        address = f"COM{kind[4:]}" if kind[4:].isdigit() else kind[4:]
    address = address.removeprefix("\\\\.\\")
    return os.path.realpath(address) if address.startswith(("/", ".")) else address.casefold()


def _network_key(host: str, door: str) -> str:
    with suppress(OSError, UnicodeError):
        host = socket.gethostbyname(host)
        if ipaddress.ip_address(host).is_loopback:
            return f"{host}:{door}"
    # Any other port or sub-address may be a gateway's, with an instrument behind each.
    is_whole_host = not door or door in _SCPI_PORTS or door.startswith(("inst0", "hislip0"))
    return host if is_whole_host else f"{host}:{door}"


def _folder() -> Path:
    # The usual temporary folder can differ by user. This one is not sticky, because Linux
    # refuses to open another user's file for creation in a folder that is.
    root = os.environ.get("PUBLIC", r"C:\Users\Public") if os.name == "nt" else "/tmp"
    folder = Path(root) / "vlplab-locks"
    with suppress(FileExistsError):
        folder.mkdir()
        folder.chmod(0o777)
    return folder


def _describe_this_process() -> str:
    command = " ".join([Path(sys.argv[0]).name, *sys.argv[1:4]])
    since = f"{datetime.now():%Y-%m-%d %H:%M}"
    return f"process {os.getpid()} of {getpass.getuser()} (`{command}`, since {since})"
