"""Faults that emulators inject on request."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Faults:
    """Armed faults, by instrument name and kind. Each emulator lists its kinds in `FAULTS`."""

    armed: Counter[tuple[str, str]] = field(default_factory=Counter)
    fired: Counter[tuple[str, str]] = field(default_factory=Counter)

    def arm(self, instrument: str, kind: str, times: int = 1) -> None:
        """Make a fault strike at its next chances."""
        self.armed[instrument, kind] += times

    def strikes(self, instrument: str, kind: str) -> bool:
        """Use up one armed fault, if there is one. Emulators ask where that fault could occur."""
        if not self.armed.get((instrument, kind)):
            return False
        self.armed[instrument, kind] -= 1
        self.fired[instrument, kind] += 1
        return True
