from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.stats import qmc

import estimators
from optics.pose import normal_of

LEDS = np.array([[0, 0, 3], [-1, -1, 3], [-1, 1, 3], [1, -1, 3], [1, 1, 3.0]])


@dataclass(frozen=True)
class Survey:
    """Readings under five ideal Lambertian LEDs, which owe nothing to the simulator."""

    rss: np.ndarray
    xyz: np.ndarray
    inputs: dict
    leds = LEDS

    @classmethod
    def at(cls, xyz, attitude_deg=(0.0, 0.0, 0.0), **inputs):
        attitude_deg = np.zeros_like(xyz) + attitude_deg
        rays = LEDS - xyz[:, None]
        range_m = np.linalg.norm(rays, axis=2)
        facing = np.einsum("nlk,nk->nl", rays, normal_of(attitude_deg)).clip(0)
        inputs |= {"attitude_deg": attitude_deg, "range_diff_m": range_m - range_m[:, :1]}
        return cls(rays[..., 2] * facing / range_m**4, xyz, inputs)

    @classmethod
    def scattered(cls, rows, height_m=0.0, seed=0, tilt_deg=0.0):
        unit = qmc.Halton(5, seed=seed).random(rows)
        attitude_deg = np.pad((2 * unit[:, 3:] - 1) * tilt_deg, ((0, 0), (0, 1)))
        return cls.at(unit[:, :3] * [3, 3, height_m] - [1.5, 1.5, 0], attitude_deg)

    @classmethod
    def driven(cls, rows, start_s=0.0, pitch_deg=0.0):
        """One run along a Lissajous curve, heading the way it goes."""
        time_s = start_s + 0.1 * np.arange(rows)
        phase = np.outer(time_s, [0.9, 0.71])
        heading_deg = np.degrees(np.arctan2(*(np.cos(phase) * [0.9, 0.71]).T[::-1]))
        attitude_deg = np.column_stack([np.zeros(rows), np.full(rows, pitch_deg), heading_deg])
        xyz = np.pad(1.5 * np.sin(phase), ((0, 0), (0, 1)))
        return cls.at(xyz, attitude_deg, time_s=time_s, sequence=np.zeros(rows, dtype=int))

    def take(self, rows):
        inputs = {name: value[rows] for name, value in self.inputs.items()}
        return Survey(self.rss[rows], self.xyz[rows], inputs)

    def with_rss(self, rss):
        return replace(self, rss=rss)

    def with_inputs(self, **inputs):
        return replace(self, inputs=self.inputs | inputs)

    def train(self, method, **settings):
        model = estimators.make(method, leds=LEDS, **settings)
        return model.fit(self.rss, self.xyz, **self.inputs)

    def locate(self, model):
        return model.locate(self.rss, **self.inputs)

    def errors_m(self, model):
        return np.linalg.norm(self.locate(model).position - self.xyz, axis=1)


@pytest.fixture(scope="session")
def survey():
    return Survey


@pytest.fixture(scope="session")
def needs():
    """Skip a test of a method whose extra is not installed."""

    def require(method):
        try:
            estimators.METHODS[method].require_installed()
        except ImportError as error:
            pytest.skip(str(error))

    return require
