"""The sampler: plan a round from what is stored, or end the campaign if its target is met."""

from collections.abc import Callable
from functools import partial

import numpy as np

from calibration import designs
from calibration.active import for_field, for_gp
from calibration.active.brief import Brief
from calibration.active.evidence import FEWEST_WITNESSES, Evidence
from calibration.active.rounds import Round, Schedule
from calibration.campaign_settings import Recipe
from calibration.samplers import History, Site, Target
from calibration.tours import short_tour
from estimators.catalog import DEFAULT_METHOD, METHODS
from optics.arrays import Floats
from optics.errors import InputError

MAX_POINTS = 2000

_CHOOSERS: dict[str, Callable[[Brief, int], Floats]] = {
    "field": for_field.choose,
    "gp-rss": partial(for_gp.choose, "normalised"),
    **{
        name: partial(for_gp.choose, method.fixed["representation"])
        for name, method in METHODS.items()
        if name.startswith(("gp-", "gpflow-", "svgp-")) and "representation" in method.fixed
    },
}
_MOVING = ("track", "stfi", "cnn-lstm")
_CANNOT_LEARN = (InputError, np.linalg.LinAlgError)
"""Readings that no model fits must not end a night's work."""


def make_sampler(site: Site, recipe: Recipe) -> LearningSampler:
    """Make the sampler for `--sampler active` or `--target-p95`, or say why there is none."""
    method, has_target = recipe.for_method or DEFAULT_METHOD, recipe.target_p95_m is not None
    if recipe.sampler != "active" and not has_target:
        raise InputError("--for needs --sampler active or --target-p95")
    if recipe.sampler == "grid":
        raise InputError("a grid cannot stop early; --target-p95 needs --sampler halton or active")
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; `vlplab methods` lists them")
    if method in _MOVING:
        hint = "use --for field, whose light it shares" if method == "track" else "use `record`"
        raise InputError(f"{method} locates a moving receiver, not single points; {hint}")
    if recipe.sampler == "active" and method not in _CHOOSERS:
        raise InputError(
            f"--sampler active cannot choose points for {method}; use --sampler halton, or "
            f"--for one of {', '.join(_CHOOSERS)}"
        )
    if recipe.points > MAX_POINTS:
        raise InputError(
            f"--sampler active and --target-p95 take at most {MAX_POINTS:,} points, "
            f"not {recipe.points:,}"
        )
    schedule = Schedule.of(recipe)
    if has_target:
        METHODS[method].require_installed()
        if recipe.points < (fewest := FEWEST_WITNESSES + schedule.corners):
            raise InputError(
                f"--target-p95 needs --points {fewest} or more: {recipe.points} cannot show a p95"
            )
    return LearningSampler(site, recipe, method, schedule)


class LearningSampler:
    """Each round is stored as it is planned, so a resumed run finishes the very same one."""

    def __init__(self, site: Site, recipe: Recipe, method: str, schedule: Schedule) -> None:
        self._site, self._recipe, self._method, self._schedule = site, recipe, method, schedule
        self._halton = designs.halton(
            site.workspace, recipe.points, recipe.seed, recipe.has_corners
        )
        self._leds_m = np.array([led.position for led in site.leds])
        self._depot_m = np.array(site.reference.room_xyz_m)

    def propose(self, history: History) -> list[Target]:
        planned = history.planned()
        if waiting := [target for target in planned if target.index not in history.attempted]:
            return waiting
        if self._is_target_met(history, len(planned)) or len(planned) == self._recipe.points:
            return []
        upcoming = next(each for each in self._schedule.rounds if len(planned) in each.indices)
        history.keep(targets := self._plan(history, upcoming))
        return targets

    def _plan(self, history: History, upcoming: Round) -> list[Target]:
        rows = self._halton[np.searchsorted(self._schedule.drawn, upcoming.drawn)]
        if upcoming.chosen:
            rows = np.vstack([rows, self._choose(history, upcoming, rows[:, :3])])
        poses = self._site.workspace.poses(rows)
        order = short_tour(self._depot_m, rows[:, :3]).tolist()
        return [Target(upcoming.indices[row], poses[row]) for row in order]

    def _choose(self, history: History, upcoming: Round, drawn_m: Floats) -> Floats:
        indices = history.indices()
        rows = np.argsort(indices)
        rows = rows[~np.isin(indices[rows], self._schedule.witnesses)]
        brief = Brief(
            self._site,
            self._leds_m,
            history.fingerprints().take(rows),
            np.random.default_rng([self._recipe.seed, upcoming.chosen.start]),
            self._depot_m[None],
        )
        brief.join(drawn_m)
        try:
            return _CHOOSERS[self._method](brief, len(upcoming.chosen))
        except _CANNOT_LEARN as error:
            history.note(f"spreading the next {len(upcoming.chosen)} points evenly, as {error}")
            return brief.draw(len(upcoming.chosen))

    def _is_target_met(self, history: History, count: int) -> bool:
        if (target_m := self._recipe.target_p95_m) is None or not count:
            return False
        indices = history.indices()
        rows = np.argsort(indices)
        witnesses = np.flatnonzero(np.isin(indices[rows], self._schedule.judges(count)))
        subject = f"{self._method} from {len(rows)} points"
        try:
            evidence = Evidence.of(
                self._method, self._leds_m, history.fingerprints().take(rows), witnesses
            )
        except _CANNOT_LEARN as error:
            history.note(f"{subject} cannot be judged: {error}")
            return False
        is_met = evidence.bound_m <= target_m
        verdict = "is met" if is_met else "is not shown to be met"
        history.note(f"{subject}: {evidence}; the target of {target_m:g} m {verdict}")
        return is_met
