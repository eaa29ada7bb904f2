"""Estimators trained on stored campaigns, and stored beside them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import estimators
from db import Campaign, Database, Fingerprints, ModelInfo, UnknownNameError
from db.errors import listed, require_name
from db.records import software_versions
from estimators import storage
from estimators.base import Estimator
from estimators.fixes import Fixes
from optics.arrays import Floats
from optics.errors import InputError


@dataclass(frozen=True)
class Model:
    """A fitted estimator, with what it was made from.

    `info.provenance["trained_on"]` lists each campaign that it has learned from, and how many of
    that campaign's first points.
    """

    info: ModelInfo
    estimator: Estimator

    @property
    def led_names(self) -> tuple[str, ...]:
        return self.info.led_names

    def locate(self, fingerprints: Fingerprints) -> Fixes:
        """Locate each row, matching LEDs by name. The rows' own positions are not looked at."""
        return locate(self.estimator, with_leds(fingerprints, self.led_names))

    def require_unit(self, rss_unit: str, source: str) -> None:
        """Refuse readings that are known to be in another unit."""
        if rss_unit and self.info.rss_unit and rss_unit != self.info.rss_unit:
            raise InputError(
                f"{source} is in {rss_unit}, but {self.info.name} was trained on "
                f"{self.info.rss_unit}"
            )

    def save(self, database: Database) -> None:
        """Store the model, replacing any of the same name."""
        database.models.save(self.info, *storage.dump(self.info.method, self.estimator))


def train(
    database: Database,
    campaign: str,
    method: str = estimators.DEFAULT_METHOD,
    settings: Mapping[str, Any] | None = None,
    name: str | None = None,
    points: int | None = None,
) -> Model:
    """Train a method on a campaign, or on its first `points`, and store the model."""
    name = f"{campaign}/{method}" if name is None else name
    require_name("a model", name)
    stored = database.campaign(campaign)
    rows = labelled(database, campaign, points)
    estimator, training_s = fit(method, settings or {}, stored.led_positions, rows)
    info = describe(name, method, stored, settings or {}, training_s, len(rows))
    model = Model(info, estimator)
    model.save(database)
    return model


def load(database: Database, name: str) -> Model:
    with database.snapshot():
        return Model(database.models.info(name), storage.load(*database.models.contents(name)))


def expand_names(database: Database, names: Sequence[str]) -> list[str]:
    """Return models' names, with a campaign's name standing for all the models trained on it."""
    stored = {info.name: info.campaign for info in database.models.all()}
    expanded = []
    for name in names:
        of_campaign = [model for model, campaign in stored.items() if campaign == name]
        if name not in stored and not of_campaign:
            raise UnknownNameError("model", name, stored)
        expanded += [name] if name in stored else of_campaign
    return expanded


def describe(
    name: str,
    method: str,
    campaign: Campaign,
    settings: Mapping[str, Any],
    training_s: float,
    points: int,
) -> ModelInfo:
    """Record how a model was made from a campaign's first points."""
    return ModelInfo(
        name=name,
        method=method,
        campaign=campaign.name,
        format_version=storage.FORMAT_VERSION,
        led_names=campaign.led_names,
        rss_unit=campaign.rss_unit,
        is_simulated=campaign.is_simulated,
        settings=dict(settings),
        training_s=training_s,
        provenance={
            "trained_on": [{"campaign": campaign.name, "points": points}],
            "versions": software_versions(),
        },
    )


def labelled(database: Database, campaign: str, points: int | None = None) -> Fingerprints:
    """Return a campaign's rows whose positions are known, or the first `points` of them."""
    rows = database.fingerprints(campaign)
    if not (is_known := has_position(rows)).all():
        rows = rows.take(is_known)
    if not len(rows):
        raise InputError(f"the campaign {campaign!r} has no points with a known position")
    if points is not None and points > len(rows):
        raise InputError(f"the campaign {campaign!r} has {len(rows):,} points, not {points:,}")
    return rows.take(slice(points))


def has_position(rows: Fingerprints) -> np.ndarray:
    return np.isfinite(rows.room_xyz_m).all(axis=1)


def fit(
    method: str, settings: Mapping[str, Any], leds: Floats | None, rows: Fingerprints
) -> tuple[Estimator, float]:
    """Return a method fitted to some rows, and the seconds that it took."""
    if "leds" in settings:
        raise InputError("leds is not a setting: the LEDs' positions come from the campaign")
    estimator = estimators.make(method, leds=leds, **settings)
    estimators.METHODS[method].require_installed()
    started_s = time.perf_counter()
    estimator.fit(
        rows.rss,
        rows.room_xyz_m,
        reference_attitude_deg=rows.reference_attitude_deg,
        **rows.inputs(),
    )
    return estimator, time.perf_counter() - started_s


def locate(estimator: Estimator, rows: Fingerprints) -> Fixes:
    return estimator.locate(rows.rss, **rows.inputs())


def with_leds(rows: Fingerprints, led_names: Sequence[str]) -> Fingerprints:
    """Return the readings of these LEDs, in this order."""
    if tuple(led_names) == rows.led_names:
        return rows
    columns = {name.casefold(): column for column, name in enumerate(rows.led_names)}
    if missing := [name for name in led_names if name.casefold() not in columns]:
        raise InputError(
            f"the model needs the LEDs {listed(missing)}, but the readings are of "
            f"{listed(rows.led_names)}"
        )
    order = [columns[name.casefold()] for name in led_names]
    arrays = {
        name: values[:, order]
        for name in ("rss", "noise", "flags", "range_diff_m")
        if (values := getattr(rows, name)) is not None
    }
    if "range_diff_m" in arrays:
        arrays["range_diff_m"] = arrays["range_diff_m"] - arrays["range_diff_m"][:, :1]
    return replace(rows, led_names=tuple(led_names), **arrays)
