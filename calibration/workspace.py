"""The rig file's `[workspace]` table: where the photodiode may go."""

from pydantic import NonNegativeFloat

from optics.space import Box


class Workspace(Box):
    keep_out: tuple[Box, ...] = ()
    clearance_m: NonNegativeFloat = 0.02
    """How far every path stays from a keep-out box."""
    roll_deg: tuple[float, float] = (0.0, 0.0)
    pitch_deg: tuple[float, float] = (0.0, 0.0)
    yaw_deg: tuple[float, float] = (0.0, 0.0)
