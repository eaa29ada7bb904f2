"""Tell which LED hangs on each cable, from how its light changes about the room.

A tone follows its cable, so one reading cannot show a swap. Over several poses, each cable's
readings are matched by shape alone to each LED's position, whatever its gain and beam width.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from calibration import designs
from calibration.findings import SEEN_SIGMAS, Finding, output_of
from calibration.tours import short_tour
from calibration.workspace import Workspace
from drivers.generators.settings import Led
from optics.arrays import Floats
from optics.pose import Pose

_FEWEST_POSES = 8
_ORDERS = (0.5, 0.7, 1.0, 1.4, 2.0, 3.0, 5.0, 8.0, 14.0, 25.0)
_CLEARLY_BETTER = 2.0
_LEAST_DIFFERENCE = 0.02
_POOR_FIT = 0.15
_FLAT = 0.25
"""Readings that vary by less than this share of what light would do are not light."""


def telling_poses(workspace: Workspace, leds: Sequence[Led], start: Pose) -> list[Pose]:
    """Return a short tour that passes under each LED, or as near as the workspace allows."""
    spots = designs.grid(workspace, 400)[:, :3]
    led_xyz_m = np.array([led.position for led in leds])
    nearest = np.linalg.norm(spots[:, None] - led_xyz_m, axis=2).argmin(axis=0)
    chosen = list(dict.fromkeys(nearest.tolist()))
    while len(chosen) < min(_FEWEST_POSES, len(spots)):
        apart_m = np.linalg.norm(spots[:, None] - spots[chosen], axis=2).min(axis=1)
        chosen.append(int(apart_m.argmax()))
    tour = spots[chosen][short_tour(np.array(start.room_xyz_m), spots[chosen])]
    return [Pose(tuple(xyz), start.attitude_deg) for xyz in tour.tolist()]


def judge_cables(
    leds: Sequence[Led], room_xyz_m: Floats, normal: Floats, rss: Floats, sigma: Floats
) -> Iterator[Finding]:
    """Judge readings [poses, LEDs] from a photodiode that looked along `normal`."""
    expected = _shapes(_lambertian(leds, room_xyz_m, normal))
    measured = _shapes(rss.T)
    live = np.flatnonzero((rss > SEEN_SIGMAS * sigma).any(axis=0))
    misfits = np.sqrt(np.maximum(2 - 2 * (expected @ measured.T).max(axis=0), 0.0)).T
    noise = np.linalg.norm(sigma, axis=0) / np.maximum(np.linalg.norm(rss, axis=0), 1e-100)
    _, matches = linear_sum_assignment(misfits[live] ** 2)
    for cable, match in zip(live.tolist(), matches, strict=True):
        led, own, best = leds[cable], misfits[cable, cable], misfits[cable, match]
        margin = max(_LEAST_DIFFERENCE, noise[cable])
        least_spread = expected[:, cable].std(axis=-1).min()
        rivals = np.delete(misfits[cable], cable)
        if measured[cable].std() < _FLAT * least_spread and own > margin:
            text = "its reading hardly changes as the receiver moves, so it is pickup, not light"
            advice = f"Check that the LED on {output_of(led)} shines; then run check --covered."
            yield Finding("cables", led.name, "failed", text, advice)
        elif own > _CLEARLY_BETTER * best + margin:
            other = leds[match]
            yield Finding(
                "cables",
                led.name,
                "failed",
                f"{output_of(led)} lights the LED at the position of {other.name}",
                f"Move that cable to {led.name}, or correct the generator, channel and position "
                "of both LEDs in the rig file.",
                {"lights": other.name},
            )
        elif own > _POOR_FIT + noise[cable]:
            text = f"its light is {own:.0%} from that of an LED at its stated position"
            advice = "Check its position and aim, shadows, and the positioner's origin and axes."
            yield Finding("cables", led.name, "warning", text, advice, {"misfit": float(own)})
        elif len(rivals) and rivals.min() < own + margin:
            text = "over this workspace its light is too like another LED's to rule out a swap"
            advice = "Cover this LED by hand and run the check again: it alone should fail."
            yield Finding("cables", led.name, "warning", text, advice)
        else:
            text = "its light comes from its stated position"
            yield Finding("cables", led.name, "ok", text, values={"misfit": float(own)})


def _lambertian(leds: Sequence[Led], room_xyz_m: Floats, normal: Floats) -> Floats:
    """Return the light [orders, LEDs, poses] of LEDs that face down."""
    rays = np.array([led.position for led in leds])[:, None] - room_xyz_m
    distance_m = np.linalg.norm(rays, axis=2).clip(1e-6)
    leaving, arriving = (rays[..., 2] / distance_m).clip(0), (rays @ normal / distance_m).clip(0)
    return np.array([leaving**order * arriving / distance_m**2 for order in _ORDERS])


def _shapes(values: Floats) -> Floats:
    return np.asarray(values / np.linalg.norm(values, axis=-1, keepdims=True).clip(1e-100))
