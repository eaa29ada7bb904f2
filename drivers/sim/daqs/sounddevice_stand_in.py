"""The part of `sounddevice` that the driver uses, over an emulated AC-coupled 16-bit input."""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy.signal import lfilter

from drivers.clock import Clock
from drivers.instrument import SIMULATED_MARK
from drivers.sim.daqs.converter import Converter

_RATES_HZ = (48_000, 96_000, 192_000)
_CHANNELS = 2
_FULL_SCALE_V = 1.0
_HALF_STEPS = 2**15
_CORNER_HZ = 10.0


class PortAudioError(Exception):
    pass


def query_devices(device: int | str | None = None, kind: str | None = None) -> dict[str, Any]:
    return {"name": f"{SIMULATED_MARK} line in", "index": 0, "max_input_channels": _CHANNELS}


def check_input_settings(
    device: int | None = None,
    channels: int | None = None,
    dtype: str | None = None,
    *,
    samplerate: float | None = None,
) -> None:
    if samplerate not in _RATES_HZ:
        raise PortAudioError("Invalid sample rate")


class InputStream:
    def __init__(
        self,
        _converter: Converter,
        *,
        samplerate: float,
        device: int,
        channels: int,
        dtype: str,
        latency: float,
    ) -> None:
        check_input_settings(device, channels, dtype, samplerate=samplerate)
        self.samplerate = _converter.real_rate_hz(samplerate)
        self._converter, self._dtype = _converter, dtype
        self._buffer_frames = latency * self.samplerate
        self._capacitors = np.zeros((channels, 1))
        self._is_active = False

    def start(self) -> None:
        if not self._converter.start(self.samplerate):
            raise PortAudioError("Error starting stream: Device unavailable")
        self._is_active = True

    def close(self, ignore_errors: bool = True) -> None:
        self._is_active = False

    @property
    def read_available(self) -> int:
        if not self._is_active:
            raise PortAudioError("Stream is stopped")
        return self._converter.available()

    def read(self, frames: int) -> tuple[np.ndarray, bool]:
        has_overflowed = self._converter.has_lost_samples(self._buffer_frames)
        volts = self._converter.read(range(1, len(self._capacitors) + 1), frames)
        pole = math.exp(-2 * math.pi * _CORNER_HZ / self.samplerate)
        gain = (1 + pole) / 2 / _FULL_SCALE_V
        shares, self._capacitors = lfilter([gain, -gain], [1, -pole], volts, zi=self._capacitors)
        steps = np.rint(shares * _HALF_STEPS).clip(-_HALF_STEPS, _HALF_STEPS - 1)
        return (steps.T / _HALF_STEPS).astype(self._dtype), has_overflowed


class Sounddevice:
    """Stands for the module."""

    PortAudioError = PortAudioError
    query_devices = staticmethod(query_devices)
    check_input_settings = staticmethod(check_input_settings)

    def __init__(self, address: str, clock: Clock) -> None:
        converter = Converter(address, clock)
        self.InputStream = partial(InputStream, converter)
        self.hang_up = converter.link.close
