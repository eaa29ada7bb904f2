"""A sound card's line input, through `sounddevice`."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from drivers.daqs.card import Card, capture_of
from drivers.daqs.role import Capture, DaqSettings, Span, Timing
from drivers.errors import InstrumentError, SetupError
from drivers.instrument import Identity
from optics.arrays import Floats
from optics.errors import import_extra

_RATES_HZ = (44_100, 48_000, 88_200, 96_000, 176_400, 192_000)
"""An operating system accepts other rates too, but only by resampling."""
_LATENCY_S = 0.5
_POLL_S = 0.05
_SHORTEST_POLL_S = 0.002
_PATIENCE_S = 5.0
_TRANSIENT_S = 0.2
_STEPS = 2**16
"""The library does not tell the converter's depth, and no card has fewer."""


class SoundCardSettings(DaqSettings):
    channel: PositiveInt = 1
    sync_channel: PositiveInt | None = None
    rate_hz: PositiveFloat = 96e3
    full_scale_v: PositiveFloat = 1.0
    """The volts that give a full-scale sample. It scales every RSS alike."""


class SoundCard(Card):
    """The address is the device's index, or a part of its name."""

    Settings = SoundCardSettings
    settings: SoundCardSettings
    STAND_IN = "drivers.sim.daqs.sounddevice_stand_in:Sounddevice"

    _format: dict[str, Any]

    def connect(self) -> Identity:
        self._load()
        address, channels = self.settings.address, max(self.settings.inputs)
        with self._explained():
            device = self.library.query_devices(
                int(address) if address.isdecimal() else address, "input"
            )
        if device["max_input_channels"] < channels:
            raise SetupError(
                f"{self.label} has channels 1 to {device['max_input_channels']}, not {channels}"
            )
        self._format = {"device": device["index"], "channels": channels, "dtype": "float32"}
        for rate_hz in sorted(_RATES_HZ, key=lambda hz: abs(math.log(hz / self.settings.rate_hz))):
            with suppress(self.library.PortAudioError):
                self.library.check_input_settings(samplerate=rate_hz, **self._format)
                self._format["samplerate"] = rate_hz
                return Identity(f"sound card,{device['name']}")
        raise InstrumentError(
            f"{self.label} records at no usual rate; close the program that is using it"
        )

    def configure(self) -> Timing:
        self.make_safe()
        with self._stream() as stream:
            return self._timing_at(stream.samplerate)

    def set_span(self, low_v: float, high_v: float) -> Span:
        """Return the one range that it has."""
        full_v = self.settings.full_scale_v
        return Span(-full_v, full_v, 2 * full_v / _STEPS)

    def _import_library(self) -> Any:
        try:
            return import_extra("sounddevice", "sound")
        except OSError as error:
            raise SetupError(
                "the PortAudio library is not installed; on Debian or Ubuntu, run: "
                "sudo apt install libportaudio2"
            ) from error

    def _record(self, is_endless: bool) -> Generator[Capture]:
        span = self.set_span(-math.inf, math.inf)
        with self._stream() as stream:
            timing = self._timing_at(stream.samplerate)
            transient = round(_TRANSIENT_S * timing.rate_hz)
            stream.start()
            started_at_s = self.clock.now() + transient / timing.rate_hz
            self._read(stream, transient)
            for index in count():
                volts = self._read(stream, timing.samples) * self.settings.full_scale_v
                since_s = index * timing.samples / timing.rate_hz
                yield capture_of(volts, timing.rate_hz, started_at_s + since_s, span)

    def _read(self, stream: Any, frames: int) -> Floats:
        """Return [inputs, frames]. It takes only what has arrived, as a read has no timeout."""
        pieces, idle_s = [], 0.0
        while frames:
            if ready := min(stream.read_available, frames):
                piece, has_overflowed = stream.read(ready)
                if has_overflowed:
                    raise InstrumentError(
                        f"{self.label} lost samples; if this recurs, lower rate_hz or the "
                        "computer's load"
                    )
                pieces.append(piece)
                frames, idle_s = frames - ready, 0.0
            elif idle_s > _PATIENCE_S:
                raise InstrumentError(f"{self.label} has stopped sending samples; check its cable")
            if frames:
                pause_s = min(max(frames / stream.samplerate, _SHORTEST_POLL_S), _POLL_S)
                self.clock.sleep(pause_s)
                idle_s += pause_s
        return np.concatenate(pieces).T[[n - 1 for n in self.settings.inputs]].astype(float)

    @contextmanager
    def _stream(self) -> Iterator[Any]:
        with (
            self._explained(),
            closing(self.library.InputStream(latency=_LATENCY_S, **self._format)) as stream,
        ):
            yield stream

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (self.library.PortAudioError, ValueError) as error:
            raise InstrumentError(
                f"{self.label}: {' '.join(str(error).split())}; "
                "`python -m sounddevice` lists the devices"
            ) from error
