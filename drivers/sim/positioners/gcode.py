"""Read a line of G-code the way that GRBL does, with its error numbers."""

import re
from dataclasses import dataclass

_WORD = re.compile(r"([A-Z])([-+]?(?:\d+\.?\d*|\.\d+))?|(.)")
_COMMENT = re.compile(r"\(.*?\)|;.*|\s")
_GROUPS = {
    "motion": (0, 1),
    "once": (4, 10, 53),
    "plane": (17,),
    "units": (20, 21),
    "offset": (54,),
    "distance": (90, 91),
    "feed": (94,),
}
_GROUP_OF: dict[float, str] = {code: group for group, codes in _GROUPS.items() for code in codes}


class RefusalError(Exception):
    """A line earns `error:N`."""

    def __init__(self, code: int) -> None:
        self.code = code


@dataclass(frozen=True)
class Line:
    modes: dict[str, int]
    """G numbers, by modal group."""
    values: dict[str, float]


def clean(text: str) -> str:
    """Drop spaces and comments, and raise the case."""
    return _COMMENT.sub("", text).upper()


def parse(text: str, axes: str) -> Line:
    """Split a cleaned line into its words."""
    line = Line({}, {})
    for letter, number, stray in _WORD.findall(text):
        if stray or not number:
            raise RefusalError(1 if stray else 2)
        if letter == "G":
            if (group := _GROUP_OF.get(float(number))) is None:
                raise RefusalError(20)
            if group in line.modes:
                raise RefusalError(24 if group == "motion" else 21)
            line.modes[group] = int(float(number))
        elif letter not in axes + "FLNP":
            raise RefusalError(20)
        elif letter in line.values:
            raise RefusalError(25)
        elif letter not in axes and float(number) < 0:
            raise RefusalError(4)
        else:
            line.values[letter] = float(number)
    return line
