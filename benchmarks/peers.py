"""Other people's ways of doing the job, for side-by-side timing."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import estimators
from estimators.multilateration import distances_m
from optics.arrays import Floats


class PaperGpLogd:
    """GP-LogD as published: a GP's prediction, then one SciPy L-BFGS-B solve per fix.

    It borrows `gp-logd`'s hyperparameters, so that only the cost of locating differs.
    """

    def __init__(self, leds: ArrayLike, rss: Floats, room_xyz_m: Floats):
        self.leds = np.asarray(leds, dtype=float)
        self.floor = rss[rss > 0].min()
        kernel = estimators.make("gp-logd", leds=leds).fit(rss, room_xyz_m).regressor_.kernel
        process = GaussianProcessRegressor(
            kernel.variance * RBF(kernel.lengthscales),
            alpha=kernel.noise_variance,
            optimizer=None,
            normalize_y=True,
        )
        self.gp = make_pipeline(StandardScaler(), process)
        self.gp.fit(self._features(rss), np.log(distances_m(room_xyz_m, self.leds)))

    def predict(self, rss: Floats) -> Floats:
        return np.array([self._solve(row) for row in np.exp(self.gp.predict(self._features(rss)))])

    def _features(self, rss: Floats) -> Floats:
        return np.log(np.maximum(rss, self.floor))

    def _solve(self, distance_m: Floats) -> Floats:
        def loss(point: Floats) -> float:
            return np.mean((np.linalg.norm(point - self.leds, axis=1) - distance_m) ** 2)

        under_the_leds = [(None, None), (None, None), (None, self.leds[:, 2].min())]
        return minimize(loss, self.leds.mean(axis=0), method="L-BFGS-B", bounds=under_the_leds).x
