"""Add to a campaign. Each call is one durable transaction, unless inside `Database.transaction`."""

import sqlite3
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import delete, insert, update

from db import schema
from db.file import DatabaseFile
from db.fingerprints import Fingerprints
from db.points import insert_points
from db.records import Drift, Event
from db.waveforms import Waveform, pack
from optics.arrays import Floats, Ints
from optics.errors import InputError

if TYPE_CHECKING:
    from optics.pose import Pose


class CampaignWriter:
    def __init__(self, file: DatabaseFile, campaign_id: int, led_names: tuple[str, ...]):
        self._file = file
        self._id = campaign_id
        self._led_names = led_names

    def append(
        self,
        *,
        time_s: float,
        rss: ArrayLike,
        reported: Pose | None,
        commanded: Pose | None = None,
        sampler_index: int | None = None,
        is_reference: bool = False,
        noise: ArrayLike | None = None,
        flags: ArrayLike | None = None,
        range_diff_m: ArrayLike | None = None,
        attitude_deg: ArrayLike | None = None,
        gyro_deg_s: ArrayLike | None = None,
        accel_m_s2: ArrayLike | None = None,
        waveform: Waveform | None = None,
    ) -> int:
        """Store one point and return its id. The attitude, rates and acceleration are the IMU's."""
        values = {
            "time_s": time_s,
            "sampler_index": sampler_index,
            "room_xyz_m": reported and reported.room_xyz_m,
            "reference_attitude_deg": reported and reported.attitude_deg,
            "commanded_xyz_m": commanded and commanded.room_xyz_m,
            "commanded_attitude_deg": commanded and commanded.attitude_deg,
            "attitude_deg": attitude_deg,
            "gyro_deg_s": gyro_deg_s,
            "accel_m_s2": accel_m_s2,
            "rss": rss,
            "noise": noise,
            "flags": flags,
            "range_diff_m": range_diff_m,
        }
        arrays = {name: np.array([value]) for name, value in values.items() if value is not None}
        with self._file.writing():
            (point_id,) = self._insert(arrays, is_reference)
            if waveform is not None:
                self.add_waveform(point_id, waveform)
        return point_id

    def append_block(
        self,
        block: Fingerprints,
        *,
        sampler_index: Ints | None = None,
        commanded_xyz_m: Floats | None = None,
        commanded_attitude_deg: Floats | None = None,
    ) -> range:
        """Store many points or samples at once and return their ids."""
        if tuple(block.led_names) != self._led_names:
            raise InputError(f"the campaign's LEDs are {self._led_names}, not {block.led_names}")
        arrays = vars(block) | {
            "sampler_index": sampler_index,
            "commanded_xyz_m": commanded_xyz_m,
            "commanded_attitude_deg": commanded_attitude_deg,
        }
        return self._insert(arrays, is_reference=False)

    def add_waveform(self, point_id: int, waveform: Waveform) -> None:
        sync = None if waveform.sync_volts is None else pack(waveform.sync_volts)
        row = vars(waveform) | {"volts": pack(waveform.volts), "sync_volts": sync}
        with self._file.writing() as connection:
            connection.execute(
                insert(schema.waveforms), {"point_id": point_id, "photodiode": 0, **row}
            )

    def name_sequence(self, number: int, name: str) -> None:
        """Name a continuous run, by its path for instance. Runs may share a name."""
        self._replace(schema.sequences, number=int(number), name=name)

    def log(self, event: Event) -> None:
        index = None if event.sampler_index is None else int(event.sampler_index)
        self._replace(schema.events, **vars(event) | {"sampler_index": index})

    def exclude(self, point_ids: Iterable[int], reason: str) -> None:
        """Keep points out of training, which frees their sampler indices to be measured again."""
        rows = [{"point_id": int(point_id), "reason": reason} for point_id in point_ids]
        if rows:
            with self._file.writing() as connection:
                connection.execute(insert(schema.exclusions).prefix_with("OR IGNORE"), rows)

    def add_drift(self, time_s: float, gain: ArrayLike) -> None:
        """Note each LED's brightness at one time, as the ratio that readings are divided by."""
        ratios = np.asarray(gain, dtype=float)
        if (
            ratios.shape != (len(self._led_names),)
            or not (np.isfinite(ratios) & (ratios > 0)).all()
        ):
            raise InputError(
                f"a drift correction needs one positive gain for each LED, not {ratios}"
            )
        self._replace(schema.drift, time_s=time_s, gain=ratios)

    def set_drift(self, drift: Drift) -> None:
        """Replace the whole drift correction."""
        with self._file.writing():
            self._file.write(delete(schema.drift).where(schema.drift.c.campaign_id == self._id))
            for time_s, gain in zip(drift.time_s, drift.gain, strict=True):
                self.add_drift(time_s, gain)

    def update(self, **changes: Any) -> None:
        """Change `Campaign` fields, such as `status`, `rig_time_s` or `rig_text`."""
        campaigns = schema.campaigns
        self._file.write(update(campaigns).where(campaigns.c.id == self._id).values(changes))

    def _replace(self, table: Any, **values: Any) -> None:
        with self._file.writing() as connection:
            statement = insert(table).prefix_with("OR REPLACE")
            connection.execute(statement, {"campaign_id": self._id, **values})

    def _insert(self, arrays: dict[str, Any], is_reference: bool) -> range:
        shape = (len(arrays["rss"]), len(self._led_names))
        for name in schema.READING_TYPES:
            if arrays.get(name) is not None and np.shape(arrays[name]) != shape:
                raise InputError(f"{name} has shape {np.shape(arrays[name])}, not {shape}")
        with self._file.writing(), self._file.cursor() as cursor:
            try:
                return insert_points(cursor, self._id, arrays, is_reference)
            except sqlite3.IntegrityError as error:
                raise InputError(
                    "a point with this sampler index is already stored; "
                    "is another process running the same campaign?"
                ) from error
