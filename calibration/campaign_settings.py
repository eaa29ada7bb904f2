"""The rig file's `[campaign]` table, and what a user asks of one campaign."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from optics.settings import Table, Vector3

MAX_POINTS = 200_000


class CampaignSettings(Table):
    settle_s: float = Field(0.5, ge=0, le=3600)
    """The least wait between an arrival and its reading."""
    still_deg_s: PositiveFloat = 3.0
    """The IMU has settled once it turns more slowly than this."""
    keep_waveforms: bool = False
    warm_up_percent_per_min: PositiveFloat = 0.2
    """The LEDs are warm once their light changes more slowly than this."""
    longest_warm_up_s: NonNegativeFloat = 1800.0
    reference: Vector3 | None = None
    """The position to revisit. By default, one that sees every LED well and from the side."""
    reference_every: NonNegativeInt = 100
    """The most points between two visits; 0 makes no visits, so nothing is checked or corrected."""
    repeatability_percent: NonNegativeFloat = 0.2
    """How far two readings at one pose may differ, beyond their noise."""
    home_every_s: PositiveFloat = 4 * 3600.0
    retries: NonNegativeInt = 2
    """How often a point is tried again before it is skipped."""
    skips_in_a_row: PositiveInt = 3
    """So many end the run."""


class Recipe(Table):
    """Stored with a campaign, so that `resume` needs nothing else."""

    sampler: Literal["halton", "grid", "active"] = "halton"
    points: int = Field(ge=1, le=MAX_POINTS)
    seed: NonNegativeInt = 0
    has_corners: bool = False
    for_method: str | None = None
    target_p95_m: PositiveFloat | None = None
    keeps_waveforms: bool = False
    simulate: bool = False
    direct: bool = False
