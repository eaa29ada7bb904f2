"""The rig file's `[simulation]` table: the hidden truth."""

from optics.settings import Table


class SimulationSettings(Table):
    seed: int = 0
