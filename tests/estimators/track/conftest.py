from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.stats import qmc

import estimators
from optics.pose import normal_of, rotation_matrix

LEDS = np.array([[x, y, 3.0] for x in (-1.5, 0, 1.5) for y in (-1.5, 0, 1.5)])
NOISE = 1e-4
IMU = ("attitude_deg", "gyro_deg_s", "accel_m_s2")


def light(xyz, attitude_deg):
    """Ideal Lambertian LEDs, which owe nothing to the simulator."""
    rays = LEDS - xyz[:, None]
    facing = np.einsum("nlk,nk->nl", rays, normal_of(attitude_deg)).clip(0)
    return rays[..., 2] * facing / np.linalg.norm(rays, axis=2) ** 4


def pose(time_s, pitch_deg):
    waves = np.sin(np.outer(time_s, [0.7, 0.5, 0.4, 1.3, 1.1, 0.4]) + np.arange(6))
    sway = 2 * bool(pitch_deg)
    poses = waves * [1.2, 1.2, 0.3, sway, sway, 170] + [0, 0, 0.5, 0, pitch_deg, 0]
    return poses[:, :3], poses[:, 3:]


@dataclass(frozen=True)
class Drive:
    rss: np.ndarray
    xyz: np.ndarray
    attitude_deg: np.ndarray
    inputs: dict
    leds = LEDS

    @classmethod
    def at(cls, time_s, pitch_deg=-25.0, imu_lag_s=0.0):
        rng, h = np.random.default_rng(0), 1e-3
        xyz, attitude_deg = pose(time_s, pitch_deg)
        (x0, a0), (x1, a1), (x2, a2) = (pose(time_s - imu_lag_s + d, pitch_deg) for d in (-h, 0, h))
        turn = Rotation.from_matrix(rotation_matrix(a0).swapaxes(1, 2) @ rotation_matrix(a2))
        force = (x0 - 2 * x1 + x2) / h**2 + [0, 0, 9.80665]
        inputs = {
            "time_s": time_s,
            "noise": np.full((len(time_s), len(LEDS)), NOISE),
            "attitude_deg": rng.normal(np.add(a1, [0.2, -0.2, 1.0]), 0.03),
            "gyro_deg_s": rng.normal(turn.as_rotvec(degrees=True) / (2 * h), 0.1),
            "accel_m_s2": rng.normal(np.einsum("nij,ni->nj", rotation_matrix(a1), force), 0.02),
        }
        return cls(rng.normal(light(xyz, attitude_deg), NOISE), xyz, attitude_deg, inputs)

    def take(self, rows):
        inputs = {name: value[rows] for name, value in self.inputs.items()}
        return Drive(self.rss[rows], self.xyz[rows], self.attitude_deg[rows], inputs)

    def given(self, rss=None, **inputs):
        inputs = {k: v for k, v in (self.inputs | inputs).items() if v is not None}
        return replace(self, rss=self.rss if rss is None else rss, inputs=inputs)

    def without_imu(self):
        return self.given(**dict.fromkeys(IMU))

    def locate(self, model, imu=True, smooth=False):
        return model.set_params(imu=imu, smooth=smooth).locate(self.rss, **self.inputs)

    def errors_m(self, fixes):
        return np.linalg.norm(fixes.position - self.xyz, axis=1)


def calibrated(pitch_deg):
    sway = 4 * bool(pitch_deg)
    poses = (2 * qmc.Halton(6, seed=0).random(150) - 1) * [1.5, 1.5, 0.5, sway, sway, 180]
    poses += [0, 0, 0.5, 0, pitch_deg, 0]
    rss = np.random.default_rng(1).normal(light(poses[:, :3], poses[:, 3:]), NOISE)
    model = estimators.make("track", leds=LEDS)
    return model.fit(rss, poses[:, :3], noise=NOISE, reference_attitude_deg=poses[:, 3:])


@pytest.fixture(scope="session")
def model():
    """Calibrated with a receiver that leans back by 25 degrees."""
    return calibrated(-25.0)


@pytest.fixture(scope="session")
def level_model():
    return calibrated(0.0)


@pytest.fixture(scope="session")
def drive():
    """Twenty seconds at 50 Hz; `drive.at` makes others."""
    return Drive.at(0.02 * np.arange(1000))
