"""Store a fitted estimator as JSON and arrays, never as a pickle.

An estimator's learned state is its annotated class attributes that end in `_`. Each holds an
array, a JSON value, a dataclass, named tuple, list or string-keyed dict of these, or None. The
annotations say what to rebuild, so stored bytes never name a class. Renaming or reshaping any
of it changes the format: raise `FORMAT_VERSION` and convert older models in `load`.
"""

import io
import json
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from estimators.base import Estimator
from estimators.catalog import make
from optics.errors import InputError

FORMAT_VERSION = 1
_ARRAY = "$array"


def dump(method: str, model: Estimator) -> tuple[str, bytes]:
    """Return a JSON description and the NPZ archive that it refers to."""
    arrays: dict[str, Any] = {}
    settings = model.get_params(deep=False)
    if settings["leds"] is not None:
        settings["leds"] = np.asarray(settings["leds"], dtype=float)
    state = {name: getattr(model, name) for name in _learned(type(model))}
    description = {
        "format": FORMAT_VERSION,
        "method": method,
        "settings": _encode(settings, arrays),
        "state": _encode(state, arrays),
    }
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    return json.dumps(description), archive.getvalue()


def load(description: str, archive: bytes) -> Estimator:
    """Rebuild what `dump` stored."""
    stored = json.loads(description)
    if stored["format"] > FORMAT_VERSION:
        raise InputError(
            f"this model has format {stored['format']}, from a newer vlplab; "
            f"this one reads up to {FORMAT_VERSION}"
        )
    with np.load(io.BytesIO(archive), allow_pickle=False) as arrays:
        model = make(stored["method"], **_decode(stored["settings"], Any, arrays))
        for name, hint in _learned(type(model)).items():
            setattr(model, name, _decode(stored["state"][name], hint, arrays))
    return model


def _learned(cls: type) -> dict[str, Any]:
    hints = get_type_hints(cls)
    return {name: hint for name, hint in hints.items() if name[-1] == "_" and name[0] != "_"}


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        key = f"a{len(arrays)}"
        arrays[key] = value
        return {_ARRAY: key}
    if is_dataclass(value):
        return {f.name: _encode(getattr(value, f.name), arrays) for f in fields(value) if f.init}
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _encode(item, arrays) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encode(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, hint: Any, arrays: Any) -> Any:
    if not isinstance(value, dict | list):
        return value
    if _ARRAY in value:
        return arrays[value[_ARRAY]]  # type: ignore[call-overload]
    if isinstance(hint, UnionType) or type(None) in get_args(hint):
        hint = next(option for option in get_args(hint) if option is not type(None))
    inner = [argument for argument in get_args(hint) if argument is not Ellipsis]
    item_hint = inner[-1] if inner else Any
    if isinstance(value, list):
        items = [_decode(item, item_hint, arrays) for item in value]
        return tuple(items) if get_origin(hint) is tuple else items
    if isinstance(hint, type) and (is_dataclass(hint) or hasattr(hint, "_asdict")):
        hints = get_type_hints(hint)
        return hint(**{name: _decode(item, hints[name], arrays) for name, item in value.items()})
    return {key: _decode(item, item_hint, arrays) for key, item in value.items()}
