"""The part of `nidaqmx` that the driver uses, over an emulated 16-bit multifunction card."""

import math
from dataclasses import dataclass
from enum import Enum
from functools import partial
from types import SimpleNamespace
from typing import Self

import numpy as np

from drivers.clock import Clock
from drivers.sim.daqs.converter import Converter
from optics.arrays import Floats

_RANGES_V = (0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)
_BITS = 16
_CHANNELS = 16
_TOP_RATE_HZ = 2e6
_SHORTEST_POLL_S = 1e-3


class Error(Exception):
    pass


class DaqError(Error):
    def __init__(self, message: str, error_code: int) -> None:
        super().__init__(message)
        self.error_code = error_code


class AcquisitionType(Enum):
    FINITE = 10178
    CONTINUOUS = 10123


class TerminalConfiguration(Enum):
    DEFAULT = -1
    RSE = 10083
    NRSE = 10078
    DIFF = 10106
    PSEUDO_DIFF = 12529


class Device:
    product_type = "USB-6361"
    serial_num = 0
    is_simulated = True

    def __init__(self, name: str) -> None:
        self.ai_voltage_rngs = [end for volts in _RANGES_V for end in (-volts, volts)]


@dataclass(frozen=True)
class AIChannel:
    _number: int
    ai_min: float
    ai_max: float
    ai_resolution: float = float(_BITS)


class AIChannelCollection(list[AIChannel]):
    def add_ai_voltage_chan(
        self,
        physical_channel: str,
        name_to_assign_to_channel: str = "",
        terminal_config: TerminalConfiguration = TerminalConfiguration.DEFAULT,
        min_val: float = -5.0,
        max_val: float = 5.0,
    ) -> AIChannel:
        number = int(physical_channel.rpartition("/ai")[2])
        if number >= _CHANNELS:
            raise DaqError("The physical channel does not exist on this device.", -200170)
        range_v = next((v for v in _RANGES_V if -v <= min_val < max_val <= v), None)
        if range_v is None:
            raise DaqError("The requested value is not supported for this property.", -200077)
        self.append(AIChannel(number, -range_v, range_v))
        return self[-1]


class Timing:
    def __init__(self, converter: Converter, channels: AIChannelCollection) -> None:
        self._converter, self._channels = converter, channels

    def cfg_samp_clk_timing(
        self,
        rate: float,
        *,
        sample_mode: AcquisitionType = AcquisitionType.FINITE,
        samps_per_chan: int = 1000,
    ) -> None:
        if rate * len(self._channels) > _TOP_RATE_HZ:
            raise DaqError("The sample rate is too high for the number of channels.", -200081)
        self.samp_clk_rate = self._converter.real_rate_hz(rate)
        self.samp_quant_samp_mode = sample_mode
        self.samp_quant_samp_per_chan = samps_per_chan


class Task:
    def __init__(self, _converter: Converter) -> None:
        self._converter = _converter
        self._unread = 0.0
        self.ai_channels = AIChannelCollection()
        self.timing = Timing(_converter, self.ai_channels)
        self.in_stream = self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._unread = 0

    def start(self) -> None:
        if not self._converter.start(self.timing.samp_clk_rate):
            raise DaqError("The specified resource is reserved.", -50103)
        is_finite = self.timing.samp_quant_samp_mode is AcquisitionType.FINITE
        self._unread = self.timing.samp_quant_samp_per_chan if is_finite else math.inf

    def _read(self, samples: int, timeout_s: float) -> Floats:
        converter, timing = self._converter, self.timing
        if samples > self._unread:
            raise DaqError("Attempted to read a sample beyond the final sample.", -200278)
        buffer = timing.samp_quant_samp_per_chan if self._unread == math.inf else math.inf
        while (missing := samples - converter.available()) > 0:
            if timeout_s <= 0:
                raise DaqError("Some or all of the samples have not yet been acquired.", -200284)
            pause_s = max(missing / timing.samp_clk_rate, _SHORTEST_POLL_S)
            converter.clock.sleep(pause_s)
            timeout_s -= pause_s
        if converter.has_lost_samples(buffer):
            raise DaqError("Samples were overwritten before they were read.", -200279)
        self._unread -= samples
        volts = converter.read([channel._number for channel in self.ai_channels], samples)
        half = 2 ** (_BITS - 1)
        step_v = np.array([[channel.ai_max / half] for channel in self.ai_channels])
        return np.asarray(np.rint(volts / step_v).clip(-half, half - 1) * step_v)


class AnalogMultiChannelReader:
    def __init__(self, task_in_stream: Task) -> None:
        self._task = task_in_stream

    def read_many_sample(
        self, data: Floats, number_of_samples_per_channel: int = -1, timeout: float = 10.0
    ) -> int:
        data[:] = self._task._read(number_of_samples_per_channel, timeout)
        return number_of_samples_per_channel


class Nidaqmx:
    """Stands for the package."""

    constants = SimpleNamespace(
        AcquisitionType=AcquisitionType, TerminalConfiguration=TerminalConfiguration
    )
    errors = SimpleNamespace(Error=Error, DaqError=DaqError)
    stream_readers = SimpleNamespace(AnalogMultiChannelReader=AnalogMultiChannelReader)
    system = SimpleNamespace(Device=Device)

    def __init__(self, address: str, clock: Clock) -> None:
        converter = Converter(address, clock)
        self.Task = partial(Task, converter)
        self.hang_up = converter.link.close
