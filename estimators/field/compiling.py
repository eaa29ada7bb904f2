"""How the solver is compiled. Compiled code allocates nothing, so it counts no references."""

import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

from estimators.field import trials

_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "arcp", "reassoc"}, "_nrt": False}
_sources = {inspect.getfile(trials)}


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only compiled code may call."""
    _sources.add(inspect.getfile(function))
    return njit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile and cache a function that Python calls.

    numba's cache watches only the function's own file, and would go on running old helpers.
    So the function is renamed after the helpers' sources.
    """
    digest = zlib.crc32(b"".join(Path(source).read_bytes() for source in sorted(_sources)))
    function.__qualname__ += f"_{digest:08x}"
    return njit(function, cache=True, nogil=True, **_OPTIONS)
