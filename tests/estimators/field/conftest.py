"""Small rooms whose light is worked out here, apart from the product's own simulator."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.stats import qmc

import estimators
from optics.pose import normal_of

LEDS = np.array([[0, 0, 3], [-1.5, -1.5, 3], [-1.5, 1.5, 3], [1.5, -1.5, 3], [1.5, 1.5, 3.0]])


@dataclass(frozen=True)
class Hall:
    """Five Lambertian LEDs that differ, lean, and hang a little off their listed places."""

    leds: np.ndarray
    axes: np.ndarray
    gains: np.ndarray
    orders: np.ndarray
    listed = LEDS
    sigma = 1e-4

    def light(self, xyz, attitude=(0, 0, 0)):
        rays = xyz[:, None] - self.leds
        distance = np.linalg.norm(rays, axis=2)
        out = (rays * self.axes).sum(axis=2) / distance / np.linalg.norm(self.axes, axis=1)
        facing = -(rays * normal_of(attitude).reshape(-1, 1, 3)).sum(axis=2) / distance
        return self.gains * out.clip(0) ** self.orders * facing.clip(0) / distance**2

    def read(self, xyz, attitude=(0, 0, 0), seed=0):
        return np.random.default_rng([seed, len(xyz)]).normal(self.light(xyz, attitude), self.sigma)

    def points(self, count, seed=0, top=1.2):
        return qmc.Halton(3, seed=seed).random(count) * [4.4, 4.4, top] - [2.2, 2.2, 0]

    def but(self, name, led, step):
        values = getattr(self, name).copy()
        values[led] += step
        return replace(self, **{name: values})

    def fit(self, rss, xyz, **inputs):
        return estimators.make("field", leds=self.listed).fit(rss, xyz, **inputs)


@pytest.fixture(scope="session")
def hall():
    rng = np.random.default_rng(1)
    return Hall(
        rng.normal(LEDS, 0.015),
        rng.normal([0, 0, -1], [0.05, 0.05, 0], (5, 3)),
        rng.normal(1, 0.1, 5),
        rng.normal(1.2, 0.1, 5),
    )


@pytest.fixture(scope="session")
def trained(hall):
    xyz = hall.points(50)
    return hall.fit(hall.read(xyz), xyz, noise=hall.sigma)


@pytest.fixture
def unseen(hall):
    """Readings and their positions."""
    xyz = hall.points(400, seed=9)
    return hall.read(xyz), xyz
