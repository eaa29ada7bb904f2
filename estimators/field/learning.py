"""Find the physical parameters and the hyperparameters.

Each round takes a Gauss-Newton step in the physics, screens the readings again, and takes a
Newton step up the marginal likelihood with the average information matrix (Gilmour, Thompson
and Cullis, Biometrics 51, 1995) in place of the Hessian.
"""

from dataclasses import replace

import numpy as np

from estimators.field import enclosure, priors
from estimators.field import physics as p
from estimators.field.observations import Observations
from estimators.field.priors import Hyper
from estimators.field.regression import Linearised, Solution, blocks, invert, prior_variances
from estimators.field.screening import Expectation, Screen, screen, view_edges
from optics.arrays import Floats

_ROUGH_ROUNDS = 10
_MOST_ROUNDS = 30
_FAINT_WALLS = 0.005
"""Of an LED's level."""
_FEWEST_FOR_WALLS, _ENCLOSURE_COST = 10, 10.0
_ORDERS = 2.0 ** np.arange(-1, 8)
_TILTS = np.array(
    [[0.0, 0.0]]
    + [
        [angle * np.cos(bearing), angle * np.sin(bearing)]
        for angle, count in ((0.35, 8), (0.7, 12), (1.1, 16), (1.57, 16), (2.3, 8), (3.1, 1))
        for bearing in np.arange(count) * 2 * np.pi / count
    ]
)


def first_guess(data: Observations, surveyed_m: Floats, span_m: float) -> p.Physics:
    """Try a coarse grid of orders and tilts on each LED."""
    rest = p.unit(data.axes[:, :, 2].mean(axis=0) + np.array([0.0, 0.0, 1e-9]))
    physics = p.Physics(
        surveyed_m, np.zeros((len(surveyed_m), p.OWN_COUNT)), np.zeros(p.SHARED_COUNT), span_m, rest
    )
    geometry = physics.geometry(data.xyz_m, data.axes[:, :, 2])
    turned = np.zeros((len(_TILTS), p.OWN_COUNT))
    turned[:, p.TILT] = _TILTS
    axes = replace(physics, own=turned).axis
    is_found = np.zeros(len(surveyed_m), dtype=bool)
    for led, own in enumerate(physics.own):
        rows = (data.is_usable & ~data.is_censored)[:, led] & (geometry.path[led] > 0)
        root = np.sqrt(np.maximum(data.rss[rows, led], 0.0))
        if not root.any():
            continue
        cosine = np.maximum(axes @ geometry.direction[led, rows].T, 1e-3)
        # In square roots, bright and dim readings both count. [orders, tilts, n]
        shape = np.exp(np.maximum(_ORDERS[:, None, None] / 2 * np.log(cosine), -15.0))
        shape *= np.sqrt(geometry.path[led, rows])
        weight = np.ones_like(shape)
        for _ in range(3):
            size = (weight * shape * root).sum(axis=-1) / (weight * shape**2).sum(axis=-1)
            misfit = np.abs(root - size[..., None] * shape) + 0.02 * root.mean()
            weight = 1 / misfit
        cost = misfit.mean(axis=-1)
        cost[:, 1:] *= 1.5 + 10 / len(root)
        cost *= 1 + np.abs(np.log(_ORDERS))[:, None] / len(root)
        order, tilt = np.unravel_index(cost.argmin(), cost.shape)
        own[[p.GAIN, p.ORDER]] = np.log([size[order, tilt] ** 2, _ORDERS[order]])
        own[p.TILT] = _TILTS[tilt]
        is_found[led] = True
    if is_found.any():
        for column, entry in ((p.GAIN, p.ALL_GAIN), (p.ORDER, p.ALL_ORDER)):
            physics.shared[entry] = np.median(physics.own[is_found, column])
            physics.own[is_found, column] -= physics.shared[entry]
    return physics


def review(
    physics: p.Physics, data: Observations, expected: Expectation
) -> tuple[p.Physics, Screen]:
    """Update the field of view, and screen the readings within it."""
    physics = replace(physics, min_incidence=float(np.mean(view_edges(data, expected))))
    return physics, screen(data, expected, expected.incidence > physics.min_incidence)


def rough_expectation(physics: p.Physics, data: Observations) -> Expectation:
    """Predict the readings by the physics alone, with a variance that its misfit sets."""
    normals = physics.normals(data.axes)
    incidence = physics.geometry(data.xyz_m, normals).incidence
    direct, dark = physics.direct(data.xyz_m, normals), physics.diffuse(data.xyz_m, normals)
    mean = dark + direct * (incidence > physics.min_incidence)
    size = np.abs(mean) + 0.1 * physics.level[:, None]
    misfit = (np.abs(data.rss.T - mean) / size)[(data.is_usable & ~data.is_censored).T]
    relative = max(2 * np.median(misfit), 0.04) if misfit.size else 1.0
    variance = (relative * size) ** 2 + data.variance.T
    return Expectation(dark + direct, dark, variance, incidence)


def fit_roughly(physics: p.Physics, data: Observations, spreads: priors.Spreads) -> p.Physics:
    """Fit the physics alone, so that shadows and wrong rows show before a process bends to them."""
    for index in range(_ROUGH_ROUNDS):
        expected = rough_expectation(physics, data)
        physics, screened = review(physics, data, expected)
        variance = expected.variance + screened.extra_variance
        if index < 3:
            # The fit is still too poor to say that anything is wrong for certain.
            screened = Screen.trusting(data)
            variance = (
                expected.variance + screened.extra_variance + (data.rss.T - expected.lit) ** 2 / 4
            )
        columns = Linearised.of(physics, data.xyz_m, data.axes).columns(screened)
        prior = prior_variances(physics, spreads, priors.TYPICAL)
        solution = Solution.of(physics, prior, columns, columns / variance[..., None], 1 / variance)
        physics = solution.applied(physics)
    return physics


def learn_afresh(
    guess: p.Physics, data: Observations, spreads: priors.Spreads
) -> tuple[p.Physics, Floats, Screen]:
    """Learn with no enclosure and, if much light comes off the walls, again with one."""
    physics, hypers, screened, loss = learn(fit_roughly(guess, data, spreads), data, spreads, None)
    walls = np.exp(hypers[Hyper.WALL]) + physics.shared[p.ALL_AMBIENT]
    if walls < _FAINT_WALLS or len(data) < _FEWEST_FOR_WALLS:
        return physics, hypers, screened
    inside_m = np.vstack([data.xyz_m[~screened.wrong_rows(data)], guess.surveyed_m])
    walled = replace(guess, hull_m=np.array([inside_m.min(axis=0), inside_m.max(axis=0)]))
    walled = walled.moved(shared=0.3 * np.eye(p.SHARED_COUNT)[p.ROOM][enclosure.WALLS])
    rival = learn(fit_roughly(walled, data, spreads), data, spreads, None)
    return rival[:3] if rival[3] < loss - _ENCLOSURE_COST else (physics, hypers, screened)


def learn(
    physics: p.Physics, data: Observations, spreads: priors.Spreads, hypers: Floats | None
) -> tuple[p.Physics, Floats, Screen, float]:
    """Maximise the marginal likelihood, from earlier hyperparameters if there are any.

    The last result is the leave-one-out loss. A step can overshoot, as when it moves a wall that
    the light hardly shows, so the result is the round whose loss was least.
    """
    physics, screened = review(physics, data, rough_expectation(physics, data))
    if hypers is None:
        hypers = _first_hypers(Linearised.of(physics, data.xyz_m, data.axes), data)
    reach: Floats = np.ones(len(hypers))
    last_step: Floats = np.zeros(len(hypers))
    caution, rounds = 1.0, []
    for index in range(_MOST_ROUNDS):
        at = Linearised.of(physics, data.xyz_m, data.axes)
        noise = data.variance.T + at.noise(hypers)
        solution, gradient, information = _ascend(
            physics, at, screened, noise, spreads, hypers, caution
        )
        caution = max(0.8 * caution, 0.1)
        gradient -= (hypers - priors.TYPICAL) / priors.DOUBT**2
        information += np.diag(priors.DOUBT**-2.0)
        step, reach = _bounded_step(hypers, gradient, information, reach, last_step)
        started = physics, hypers
        physics, hypers, last_step = solution.applied(physics), hypers + step, step
        if index >= 2:
            expected = solution.expectation(at, screened, noise)
            physics, screened = review(physics, data, expected)
            anchor = replace(started[0], min_incidence=physics.min_incidence)
            rounds.append((anchor, started[1], screened, expected.loss(data)))
            losses = [each[3] for each in rounds]
            is_level = len(losses) > 4 and min(losses[:-4]) - min(losses[-4:]) < data.rss.size / 200
            if is_level or (gradient @ step < 0.3 and solution.is_settled):
                break
    return min(rounds, key=lambda each: each[3])


def _first_hypers(at: Linearised, data: Observations) -> Floats:
    """Give each kind of noise a share of the misfit: one that starts too small never grows."""
    hypers, is_measured = priors.TYPICAL.copy(), (data.is_usable & ~data.is_censored).T
    ratios = (data.rss.T - at.mean) ** 2 / (at.noise_shapes + 1e-12)
    sizes = np.sqrt(np.median(ratios[:, is_measured], axis=1) / 2)
    hypers[priors.NOISE_HYPERS] = np.log(np.clip(sizes, 1e-3, 0.1))
    return hypers


def _bounded_step(
    hypers: Floats, gradient: Floats, information: Floats, reach: Floats, last_step: Floats
) -> tuple[Floats, Floats]:
    """Return a Newton step, and each entry's trust radius, which shrinks when it turns back."""
    damping = np.zeros(len(hypers))
    for _ in range(12):
        step = np.linalg.solve(information + np.diag(damping), gradient)
        allowed = np.where(step > 0, priors.HIGHEST - hypers, hypers - priors.LOWEST)
        excess = np.abs(step) / np.clip(allowed, 1e-6, reach)
        if excess.max() < 1.1:
            break
        damping += (
            np.maximum(excess - 1, 0.0) / np.linalg.inv(information + np.diag(damping)).diagonal()
        )
    step = np.clip(hypers + np.clip(step, -reach, reach), priors.LOWEST, priors.HIGHEST) - hypers
    turned = step * last_step < 0
    return step, np.where(turned, np.maximum(np.abs(step) / 2, 0.03), np.minimum(1.5 * reach, 1.0))


def _ascend(
    physics: p.Physics,
    at: Linearised,
    screened: Screen,
    noise: Floats,
    spreads: priors.Spreads,
    hypers: Floats,
    reach: float,
) -> tuple[Solution, Floats, Floats]:
    """Solve, and return the log marginal likelihood's gradient and average information.

    With P = C^-1 - C^-1 J S J' C^-1 and w_i = dC/dh_i alpha, the gradient is
    (alpha . w_i - trace(P dC/dh_i)) / 2 and the information is w_i' P w_j / 2.
    """
    walls = priors.wall_slopes(hypers, at.walls)
    covariances, beams = zip(*(priors.beam_slopes(hypers, a) for a in at.beams), strict=True)
    levels = physics.level**2
    inverses = np.array(
        [
            invert(beam + level * walls[0] / 2 + np.diag(variance))
            for beam, level, variance in zip(
                covariances, levels, noise + screened.extra_variance, strict=True
            )
        ]
    )
    columns = at.columns(screened)
    solved = inverses @ columns
    prior = prior_variances(physics, spreads, hypers)
    solution = Solution.of(
        physics, prior, columns, solved, inverses.diagonal(axis1=1, axis2=2), reach
    )

    parameters = np.append(physics.own, physics.shared)
    parameters[solution.places] += solution.step
    design = np.empty((len(prior), len(hypers)))
    design[solution.places] = spreads.design
    gradient = design.T @ ((parameters**2 + solution.covariance.diagonal()) / prior - 1)
    working = at.jacobian @ (2 * design * parameters[:, None])[solution.places]
    noises = 2 * np.exp(2 * hypers[priors.NOISE_HYPERS])[:, None, None] * at.noise_shapes
    working[..., priors.NOISE_HYPERS] = np.moveaxis(noises * solution.alpha, 0, -1)
    excess = solution.alpha**2 - solution.held_out_precision
    gradient[priors.NOISE_HYPERS] = np.tensordot(noises, excess) / 2
    pooled, coupling = np.zeros(walls.shape[1:]), np.zeros_like(design)
    for led, block in enumerate(blocks(solution.covariance, solution.places)):
        alpha, by_parameter = solution.alpha[led], solved[led, :, :-1]
        excess = np.outer(alpha, alpha) - inverses[led] + by_parameter @ block @ by_parameter.T
        gradient[priors.BEAM_HYPERS] += np.tensordot(beams[led], excess) / 2
        pooled += levels[led] * excess
        working[led, :, priors.BEAM_HYPERS] = (beams[led] @ alpha).T
        working[led, :, priors.WALL_HYPERS] = levels[led] * (walls @ alpha).T
        coupling[solution.places[led]] += by_parameter.T @ working[led]
    gradient[priors.WALL_HYPERS] = np.tensordot(walls, pooled) / 2
    information = (working.transpose(0, 2, 1) @ inverses @ working).sum(axis=0)
    return solution, gradient, (information - coupling.T @ solution.covariance @ coupling) / 2
