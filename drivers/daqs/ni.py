"""National Instruments cards and modules, through `nidaqmx`."""

import math
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeInt

from drivers.daqs.card import Card, capture_of
from drivers.daqs.role import Capture, DaqSettings, Span, Timing
from drivers.errors import InstrumentError, SetupError
from drivers.instrument import SIMULATED_MARK, Identity
from optics.errors import import_extra

_PATIENCE_S = 5.0
_BUFFER_S = 10.0
_NO_DEVICE, _RESERVED = -200220, -50103
_HINTS = {
    _NO_DEVICE: "check its cable, and that address is its name in NI MAX",
    _RESERVED: "close the program that is using it",
}
_SETUP_HINTS = {
    -200170: "check channel and sync_channel, which count from 0",
    -200077: "check rate_hz and terminal",
    -200081: "lower rate_hz",
    -200332: "lower rate_hz",
}


class NiSettings(DaqSettings):
    channel: NonNegativeInt = 0
    terminal: Literal["rse", "nrse", "diff", "pseudo-diff"] = "rse"
    """How the inputs are wired. The device's own default differs from model to model."""


class NiDaqmx(Card):
    Settings = NiSettings
    settings: NiSettings
    STAND_IN = "drivers.sim.daqs.nidaqmx_stand_in:Nidaqmx"

    _ranges_v: list[tuple[float, float]]
    """From the narrowest to the widest."""
    _range_v: tuple[float, float]

    def connect(self) -> Identity:
        self._load()
        with self._explained():
            device = self.library.system.Device(self.settings.address)
            ends_v = device.ai_voltage_rngs
            # A device that NI MAX simulates makes its samples up, just as an emulator does.
            serial = SIMULATED_MARK if device.is_simulated else f"{device.serial_num:X}"
            identity = Identity(f"National Instruments,{device.product_type},{serial}")
        if not ends_v:
            raise SetupError(f"{self.label} has no voltage inputs; name the module, not a chassis")
        pairs_v = zip(ends_v[::2], ends_v[1::2], strict=True)
        self._ranges_v = sorted(pairs_v, key=lambda pair: pair[1] - pair[0])
        self._range_v = self._ranges_v[-1]
        return identity

    def configure(self) -> Timing:
        self.set_span(-math.inf, math.inf)
        with self._task(is_endless=False) as (_, timing, _):
            return timing

    def set_span(self, low_v: float, high_v: float) -> Span:
        holding = (pair for pair in self._ranges_v if pair[0] <= low_v and high_v <= pair[1])
        self._range_v = next(holding, self._ranges_v[-1])
        self.make_safe()
        with self._task(is_endless=False) as (_, _, span):
            return span

    def _import_library(self) -> Any:
        # The package does not import this module itself.
        import_extra("nidaqmx.stream_readers", "nidaqmx")
        return import_extra("nidaqmx", "nidaqmx")

    def _record(self, is_endless: bool) -> Generator[Capture]:
        with self._task(is_endless) as (task, timing, span):
            reader = self.library.stream_readers.AnalogMultiChannelReader(task.in_stream)
            record_s = timing.samples / timing.rate_hz
            task.start()
            started_at_s = self.clock.now()
            for index in count():
                volts = np.empty((len(self.settings.inputs), timing.samples))
                taken = reader.read_many_sample(volts, timing.samples, record_s + _PATIENCE_S)
                if taken != timing.samples:
                    raise InstrumentError(f"{self.label} gave {taken} samples of {timing.samples}")
                yield capture_of(volts, timing.rate_hz, started_at_s + index * record_s, span)

    @contextmanager
    def _task(self, is_endless: bool) -> Iterator[tuple[Any, Timing, Span]]:
        """Yield a task that is ready to start, with the timing and span that it really has."""
        settings, constants = self.settings, self.library.constants
        terminal = constants.TerminalConfiguration[settings.terminal.upper().replace("-", "_")]
        mode = constants.AcquisitionType["CONTINUOUS" if is_endless else "FINITE"]
        with self._explained(), self.library.Task() as task:
            light, *_ = [
                task.ai_channels.add_ai_voltage_chan(
                    f"{settings.address}/ai{n}", terminal_config=terminal, min_val=low, max_val=high
                )
                for n, (low, high) in zip(
                    settings.inputs, (self._range_v, self._ranges_v[-1]), strict=False
                )
            ]
            task.timing.cfg_samp_clk_timing(settings.rate_hz, sample_mode=mode)
            timing = self._timing_at(task.timing.samp_clk_rate)
            # With no end, this sizes the buffer that covers the reader's pauses.
            spare = round(timing.rate_hz * _BUFFER_S) if is_endless else 0
            task.timing.samp_quant_samp_per_chan = timing.samples + spare
            low_v, high_v = light.ai_min, light.ai_max
            yield task, timing, Span(low_v, high_v, (high_v - low_v) / 2**light.ai_resolution)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        errors = self.library.errors
        try:
            yield
        except errors.DaqError as error:
            code, cause = error.error_code, str(error).strip().partition("\n")[0].rstrip(". ")
            message = f"{self.label}: {cause} (DAQmx {code})"
            if code in _SETUP_HINTS:
                raise SetupError(f"{message}; {_SETUP_HINTS[code]}") from error
            raise InstrumentError(
                message + (f"; {_HINTS[code]}" if code in _HINTS else "")
            ) from error
        except errors.Error as error:
            raise SetupError(
                f"{self.label}: NI's own driver is missing or too old; "
                "run: python -m nidaqmx installdriver"
            ) from error
