"""The public data sets as arrays."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.figure import PUBLIC_DATA
from estimators.base import Estimator
from optics.arrays import Floats, Ints

WAREHOUSE_50_DB = 1.9e-5
"""The noise sigma that the warehouse's authors call 50 dB."""
RADIO_SETS = ("MINT1", "UJIB1", "UJIB2", "UEXB1", "UEXB2", "UEXB3")
_NOT_HEARD_DBM = {"UEXB1": -110, "UEXB2": -110, "UEXB3": -109}


@dataclass(frozen=True)
class Split:
    leds: Floats | None
    rss: Floats
    room_xyz_m: Floats
    test_rss: Floats
    test_xyz_m: Floats

    def errors_m(self, model: Estimator, noise: float = 0.0, draws: int = 1) -> Floats:
        """Locate the test rows, with seeded draws of Gaussian noise added."""
        rss = np.tile(self.test_rss, (draws, 1))
        rss += noise * np.random.default_rng(0).standard_normal(rss.shape)
        return np.linalg.norm(model.predict(rss) - np.tile(self.test_xyz_m, (draws, 1)), axis=1)


def warehouse() -> Split:
    leds, train, test = (
        pd.read_csv(PUBLIC_DATA / "warehouse" / f"{name}.csv") for name in ("leds", "train", "test")
    )
    columns = (leds["name"], ["X", "Y", "Z"])
    arrays = (table[names].to_numpy() for table in (train, test) for names in columns)
    return Split(leds[["x", "y", "z"]].to_numpy(), *arrays)


def massey() -> Split:
    folder = PUBLIC_DATA / "massey"
    leds = pd.read_csv(folder / "luminaire_locations.csv")
    table = pd.read_csv(folder / "Public_VLP_Dataset.csv").assign(z=0.0)
    is_test = table.index.isin(json.loads((folder / "splits.json").read_bytes())["test"])
    columns = (leds["Luminaire"], ["x", "y", "z"])
    arrays = (table[rows][names].to_numpy() for rows in (~is_test, is_test) for names in columns)
    return Split(leds[["x", "y", "z"]].to_numpy(), *arrays)


def massey_spread_rows(count: int) -> list[Ints]:
    """Return five well-spread sets of 25 or 100, as rows of `massey()`'s training arrays."""
    splits = json.loads((PUBLIC_DATA / "massey" / "splits.json").read_bytes())
    test = np.sort(splits["test"])
    return [rows - np.searchsorted(test, rows) for rows in splits[f"spread_{count}"]]


def radio(name: str) -> Split:
    arrays = []
    for part in ("trn", "tst"):
        rss, place = (
            np.loadtxt(PUBLIC_DATA / "radio" / f"{name}_{part}{kind}.csv", delimiter=",")
            for kind in ("rss", "crd")
        )
        arrays += [np.where(rss == _NOT_HEARD_DBM.get(name, 100), np.nan, rss), place[:, :3]]
    return Split(None, *arrays)
