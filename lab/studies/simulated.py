"""A study's simulated data, and the least error that they allow."""

import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from calibration import designs
from db import Fingerprints
from estimators.fixes import Fixes
from lab.direct import position_bound, read_room
from lab.direct_paths import read_paths
from lab.rigfile import Rig
from lab.studies.definition import MAX_SAMPLES, Source
from optics.arrays import Floats
from optics.errors import InputError


def simulate(rig: Rig, source: Source, size: int | None, seed: int, folder: Path) -> Fingerprints:
    """Read the room at a source's poses. `size` stands in for its number of points or samples."""
    rng = np.random.default_rng(seed)
    if source.paths:
        # Each source has its own draws, so that the paths do not all share one IMU error.
        own_seed = seed << 32 | zlib.crc32(",".join(source.paths).encode())
        samples = size or source.samples
        rows, _ = read_paths(
            rig, source.paths, samples=samples, seed=own_seed, is_noisy=source.noisy, folder=folder
        )
    else:
        poses = _poses(rig, source, size or source.points, seed, rng)
        rows = read_room(rig, poses[:, :3], poses[:, 3:], seed=[seed, 1], is_noisy=source.noisy)
    if not source.noisy:
        rows = replace(rows, noise=None, flags=None)
    if rows.attitude_deg is None:
        return rows
    error_deg = rng.normal(source.imu_bias_deg, source.imu_sigma_deg, (len(rows), 3))
    return replace(rows, attitude_deg=rows.attitude_deg + error_deg)


def fixes_at_bound(rig: Rig, source: Source, rows: Fingerprints, seed: int) -> Fixes:
    """Draw the fixes of an unbiased estimator that knows the room and meets the Cramér-Rao bound.

    It knows the tilt as well as the IMU tells it or, with no IMU, as well as its spread does.
    """
    assert rows.reference_attitude_deg is not None and rows.noise is not None
    if rig.imu:
        tilt_sigma_deg = np.hypot(source.imu_sigma_deg[:2], rig.simulation.imu_noise_deg)
    else:
        tilt_sigma_deg = rows.reference_attitude_deg[:, :2].std(axis=0)
    covariance = position_bound(
        rig,
        rows.room_xyz_m,
        rows.reference_attitude_deg,
        sigma=rows.noise,
        tilt_sigma_deg=tuple(tilt_sigma_deg),
        is_planar=bool(rig.workspace.size_m[2] == 0),
    )
    variances, axes = np.linalg.eigh(covariance)
    along_m = np.random.default_rng(seed).normal(0.0, np.sqrt(variances.clip(0)))
    position = rows.room_xyz_m + np.einsum("nij,nj->ni", axes, along_m)
    return Fixes(position, np.zeros(len(rows), dtype=np.int64))


def _poses(rig: Rig, source: Source, count: int, seed: int, rng: np.random.Generator) -> Floats:
    if count * len(source.attitudes_deg) > MAX_SAMPLES:
        raise InputError(f"points times attitudes is over the limit of {MAX_SAMPLES:,} poses")
    if source.sampler == "grid":
        poses = designs.grid(rig.workspace, count, seed)
    else:
        poses = designs.halton(rig.workspace, count, seed, source.corners)
    if source.attitudes_deg:
        poses = np.repeat(poses, len(source.attitudes_deg), axis=0)
        poses[:, 3:] = np.tile(source.attitudes_deg, (count, 1))
    poses[:, 2:] += rng.normal(
        0.0, (source.height_sigma_m, *source.attitude_sigma_deg), (len(poses), 4)
    )
    return poses[np.sort(rng.permutation(len(poses))[: max(1, round(source.share * len(poses)))])]
