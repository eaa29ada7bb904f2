"""How held-out readings scatter about the field, and how their errors go together."""

import numpy as np

from estimators.field import physics as p
from estimators.field import priors
from estimators.field.posterior import Posterior
from estimators.field.space import Space
from estimators.field.trials import Errors
from optics.arrays import Floats

_MOST_ENTRIES = 200_000
_DOUBT = np.array([0.3, 1.5, 3.0, 3.0, 1.0, 3.0])
"""The standard deviations of the logarithms of `Errors`, about what the processes' fit found."""
_HINDSIGHT = 1.4
"""The hyperparameters saw the rows that are left out, which flatters the model's variance."""
_ROWS_FITTED_AWAY = 7
"""And they absorb about this many rows' worth of the noise."""
_NEGLIGIBLE = 0.02
"""Of the readings' variance."""


def learn_errors(posterior: Posterior, space: Space) -> Errors:
    """Maximise the likelihood of the leave-one-out residuals, a row at a time.

    The processes treat each LED's noise as independent. A wobble, a common gain or an error
    in a row's position moves all its readings at once, and a fix can allow for that.
    """
    data, fitted, held_out = posterior.data, posterior.regression, posterior.held_out
    leds = data.rss.shape[1]
    rows = np.random.default_rng(0).permutation(len(data))[: _MOST_ENTRIES // leds**2 + 50]
    mean = predicted = np.where(fitted.at.is_in_view, held_out.lit, held_out.dark).T[rows]
    is_fair = (data.is_usable & ~data.is_censored & ~posterior.screen.is_shadowed.T)[rows]
    is_fair &= ~posterior.is_row_wrong[rows, None]
    is_sound = ((posterior.screen.extra_variance < 9 * held_out.variance).T & ~data.is_censored)[
        rows
    ]
    residual = np.where(is_sound, data.rss[rows] - mean, 0.0)
    slopes = fitted.at.jacobian[:, rows].swapaxes(0, 1) * is_sound[..., None]
    mean, identity = mean * is_sound, np.eye(leds) * is_sound[:, None]
    shared = [
        mean[..., None],
        slopes[..., p.OWN_COUNT :][..., p.MOUNT],
        slopes[..., p.POSITION] @ (np.eye(3) - space.flat),
    ]
    own = [(held_out.variance - fitted.noise).T[rows], np.ones_like(mean), mean**2]
    parts = np.array(
        [identity * part[:, None] for part in own] + [part @ part.swapaxes(1, 2) for part in shared]
    )
    known = np.eye(leds) * np.where(is_sound, data.variance[rows], 1.0)[:, None]
    noise, flicker, wobble, jitter = np.exp(2 * posterior.hypers[priors.NOISE_HYPERS])
    typical = [1.0, noise, flicker / 2, flicker / 2, wobble, jitter * space.span_m**2]
    sizes, shares = _maximise(parts, known, residual, np.log(typical))
    sizes[3:] *= shares[3:] > _NEGLIGIBLE
    # A field's own errors have long tails, which a 95% region must reach.
    scores = (np.abs(data.rss[rows] - predicted) / np.sqrt(held_out.variance.T[rows]))[is_fair]
    tails = (np.quantile(np.append(scores, 0.0), 0.96) / 2.05) ** 2
    sizes[0] = _HINDSIGHT * max(sizes[0], min(tails**1.4, 12.0))
    sizes[1:] *= 1 + _ROWS_FITTED_AWAY / len(data)
    return Errors(*sizes.tolist())


def _maximise(
    parts: Floats, known: Floats, residual: Floats, typical: Floats
) -> tuple[Floats, Floats]:
    """Return the sizes of covariances [k, n, LEDs, LEDs], and each one's share in the whole."""
    # Each kind of noise starts with a share of the misfit: one that starts too small never grows.
    logs = np.log(
        np.sum(residual**2) / (np.einsum("knii->k", parts) + 1e-300) / len(parts) + 1e-300
    )
    logs = np.clip(logs, typical, typical + 3 * _DOUBT)
    logs[[0, 4]] = typical[[0, 4]]
    for index in range(20):
        sized = parts * np.exp(logs)[:, None, None, None]
        inverse = np.linalg.inv(known + sized.sum(axis=0))
        alpha = np.einsum("nij,nj->ni", inverse, residual)
        working = np.einsum("knij,nj->kni", sized, alpha)
        traces = np.einsum("knij,nij->k", sized, inverse)
        gradient = (np.einsum("kni,ni->k", working, alpha) - traces) / 2
        gradient -= (logs - typical) / _DOUBT**2
        solved = np.einsum("nij,knj->kni", inverse, working)
        information = np.einsum("kni,lni->kl", working, solved) / 2
        information += np.diag(_DOUBT**-2 + np.abs(gradient) * (1 + index / 10) / 2)
        step = np.clip(np.linalg.solve(information, gradient), -1.5, 1.5)
        logs += step
        if gradient @ step < 0.05:
            break
    return np.exp(logs), traces / len(residual)
