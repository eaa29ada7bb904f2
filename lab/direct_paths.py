"""Moving samples straight from the simulated room, a whole path at a time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from calibration.paths import Trajectory
from db.fingerprints import Fingerprints
from drivers.sim.imus.moving import sense
from drivers.sim.room import Room
from lab.direct import measure, room_of
from lab.paths import find_paths, laps, sample_period_s, vehicle_of
from lab.rigfile import Rig
from optics.pose import wrap_deg

_REST_S = 5.0


def read_paths(
    rig: Rig,
    paths: Sequence[str],
    *,
    samples: int | None = None,
    seed: int = 0,
    is_noisy: bool = True,
    folder: Path = Path(),
) -> tuple[Fingerprints, list[str]]:
    """Drive paths through a rig's simulated room, with warm LEDs and no drift.

    Each is driven once, or they are repeated until there are `samples`. Returns the samples,
    and the name of each sequence's path.
    """
    vehicle, room = vehicle_of(rig, is_simulated=True), room_of(rig)
    courses = find_paths(paths, vehicle, folder)
    rng = np.random.default_rng([seed, 4]) if is_noisy else None
    runs, names, count, start_s = [], [], 0, 0.0
    for sequence, trajectory in enumerate(laps(courses, vehicle, seed)):
        if sequence == len(courses) if samples is None else count >= samples:
            break
        runs.append(read_trajectory(rig, room, trajectory, sequence, start_s, rng))
        names.append(trajectory.name)
        count, start_s = count + len(runs[-1]), start_s + trajectory.duration_s + _REST_S
    return Fingerprints.joined(runs).take(slice(samples)), names


def read_trajectory(
    rig: Rig,
    room: Room,
    trajectory: Trajectory,
    sequence: int,
    start_s: float,
    rng: np.random.Generator | None,
    is_ageing: bool = False,
) -> Fingerprints:
    """Sample one run. An ageing room drifts, and meets its timed changes, as the run goes on."""
    period_s = sample_period_s(rig)
    since_s = np.arange(period_s / 2, max(trajectory.duration_s, period_s), period_s)
    poses, rates, changes = (trajectory.curve(since_s, order) for order in range(3))
    room_xyz_m, time_s = poses[:, :3].clip(rig.workspace.min, rig.workspace.max), start_s + since_s
    due_s = sorted(room.began_at_s + each.after_s for each in rig.simulation.changes if is_ageing)
    parts = []
    for rows in filter(len, np.split(np.arange(len(time_s)), np.searchsorted(time_s, due_s))):
        if is_ageing:
            room.catch_up(time_s[rows[0]])
        rss, sigma, flags, range_diff_m = measure(
            rig, room, room_xyz_m[rows], poses[rows, 3:], time_s[rows] if is_ageing else None, rng
        )
        names = tuple(led.name for led in rig.leds)
        parts.append(Fingerprints(names, rss, room_xyz_m[rows], sigma, flags, range_diff_m))
    run = replace(
        Fingerprints.joined(parts),
        reference_attitude_deg=wrap_deg(poses[:, 3:]),
        time_s=time_s,
        sequence=np.full(len(time_s), sequence),
    )
    if rig.imu is None:
        return run
    attitude_deg, gyro_deg_s, accel_m_s2 = sense(
        poses[:, 3:], rates[:, 3:], changes[:, :3], period_s, rig.simulation.imu_noise_deg, rng
    )
    return replace(run, attitude_deg=attitude_deg, gyro_deg_s=gyro_deg_s, accel_m_s2=accel_m_s2)
