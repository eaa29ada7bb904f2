"""What a campaign would cost, worked out with no instrument."""

import itertools
import math
from dataclasses import dataclass

from calibration import warm_up
from calibration.campaign_settings import CampaignSettings, Recipe
from calibration.detours import Detours
from calibration.reference import READINGS_PER_VISIT, is_visit_due
from calibration.samplers import History, RoutedSampler, Site, Target, make_sampler
from optics.pose import Pose

_BYTES_PER_ROW = 230
_BYTES_PER_READING = 26
_BYTES_PER_SAMPLE = 1.0
"""Measured on 8-bit captures, which are stored as compressed codes."""
_EMPTY_DATABASE_BYTES = 100_000


@dataclass(frozen=True)
class Forecast:
    route: list[Target]
    is_route_final: bool
    """False for a sampler that chooses as it goes; a Halton route then stands in."""
    reference_visits: int
    travel_m: float
    rig_time_s: float
    """Without any wait for cold LEDs."""
    disk_bytes: int


def forecast(
    site: Site, settings: CampaignSettings, recipe: Recipe, waveform_samples: int
) -> Forecast:
    """Walk a campaign's route on paper. Raises if the keep-out boxes leave no way."""
    route = make_sampler(site, recipe).propose(History.empty(site))
    if not (is_route_final := len(route) == recipe.points):
        route = RoutedSampler(site, recipe).route
    pace, detours = site.pace, Detours(site.workspace)
    here, travel_m = site.reference, 0.0
    # From home to the reference, as if from the workspace's far corner.
    time_s = pace.positioner.travel_s(math.hypot(*site.workspace.size_m))
    time_s += min(warm_up.SHORTEST_S, settings.longest_warm_up_s)

    def go(pose: Pose, readings: int) -> None:
        nonlocal here, travel_m, time_s
        for start, end in itertools.pairwise([here, *detours.path(here.room_xyz_m, pose)]):
            travel_m += math.dist(start.room_xyz_m, end.room_xyz_m)
            time_s += pace.travel_s(start, end)
        here, time_s = pose, time_s + pace.point_s(pose, pose, readings)

    visits, unchecked, visited_at_s = 0, 0, 0.0
    for target in [*route, None]:
        if settings.reference_every and (
            target is None
            or not visits
            or is_visit_due(site, settings, here, target.pose, unchecked, time_s - visited_at_s)
        ):
            for pose in (site.reference, *site.flanks):
                go(pose, READINGS_PER_VISIT)
            visits, unchecked, visited_at_s = visits + 1, 0, time_s
        if target:
            go(target.pose, 1)
            unchecked += 1
    row_bytes = _BYTES_PER_ROW + _BYTES_PER_READING * len(site.leds)
    disk_bytes = _EMPTY_DATABASE_BYTES + (len(route) + visits) * row_bytes
    disk_bytes += round(len(route) * waveform_samples * _BYTES_PER_SAMPLE)
    return Forecast(route, is_route_final, visits, travel_m, time_s, disk_bytes)
