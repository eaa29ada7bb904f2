"""The electronics behind every emulated generator's commands."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from drivers.generators.settings import Modulation
from drivers.sim.emulator import Session
from drivers.sim.scpi import LINK_FAULTS, OUT_OF_RANGE, SETTINGS_CONFLICT, Reply, ScpiEmulator
from drivers.sim.stage import Output, Stage

_WINDOW_V = 10.0
_LEAST_VPP = 0.002
_SLACK_V = 1e-9
_VOLTS = ("amplitude_vpp", "offset_v", "limit_low_v", "limit_high_v")
_COUPLED = ("frequency_hz", "amplitude_vpp", "offset_v")


@dataclass
class Channel:
    """Volts are open-circuit ones. The load setting changes only the figures that are shown."""

    is_on: bool = False
    shape: str = "sine"
    frequency_hz: float = 1000.0
    amplitude_vpp: float = 0.2
    offset_v: float = 0.0
    load_ohm: float = 50.0
    unit: str = "VPP"
    duty_percent: float = 50.0
    phase_deg: float = 0.0
    is_inverted: bool = False
    is_coupled: bool = False
    has_limits: bool = False
    limit_low_v: float = -_WINDOW_V
    limit_high_v: float = _WINDOW_V
    is_am: bool = False
    am_source: str = "INT"
    am_shape: str = "sine"
    am_rate_hz: float = 100.0
    am_depth_percent: float = 100.0
    is_fm: bool = False
    fm_source: str = "INT"
    fm_shape: str = "sine"
    fm_rate_hz: float = 10.0
    fm_deviation_hz: float = 100.0
    started_at_s: float = 0.0

    def shown_per_volt(self, setting: str) -> float:
        share = 1 / (1 + 50.0 / self.load_ohm)
        if setting == "amplitude_vpp" and self.unit == "VRMS":
            return share / (2.0 if self.shape == "square" else 2 * math.sqrt(2))
        return share


class GeneratorEmulator(ScpiEmulator):
    FAULTS = (*LINK_FAULTS, "ignored_setting", "stuck_output", "leftover_state")
    FACTORY: ClassVar[Channel]
    TOP_HZ: ClassVar[float]
    REPORTS_CLAMPING: ClassVar[bool] = True
    channels: dict[int, Channel]

    def __init__(self, name: str, stage: Stage) -> None:
        self.channel_count = 2
        self.halves_am = True
        """Whether AM's envelope is (1 + depth sin) / 2. If not, it is twice that."""
        self.outputs: dict[int, Output | None] = {1: None, 2: None}
        """What each connector carries."""
        super().__init__(name, stage)

    @property
    def lit(self) -> set[int]:
        return {n for n, output in self.outputs.items() if output}

    def open(self) -> Session:
        if self.strikes("leftover_state"):
            self.channels = {n: self._left_by_someone() for n in self.channels}
            self._publish()
        return super().open()

    def reset(self) -> None:
        self.channels = {n: replace(self.FACTORY) for n in range(1, self.channel_count + 1)}
        self.is_external = False
        self._publish()

    def handle(self, key: str, channel: int, argument: str) -> Reply:
        reply = self.interpret(key, channel, argument)
        if reply is None:
            self._publish()
        return reply

    @abstractmethod
    def interpret(self, key: str, n: int, argument: str) -> Reply:
        """Act on a command in the family's dialect, through `get` and `set`."""

    def get(self, n: int, setting: str) -> Any:
        """Return a setting as the front panel shows it."""
        channel = self.channels[n]
        value = getattr(channel, setting)
        return value * channel.shown_per_volt(setting) if setting in _VOLTS else value

    def set(self, n: int, setting: str, value: Any) -> None:
        """Change a setting as the front panel would, clamping it to what is possible."""
        channel = self.channels[n]
        if setting == "is_on":
            if channel.is_on and not value and self.strikes("stuck_output"):
                return
        elif value != self.get(n, setting) and self.strikes("ignored_setting"):
            return
        if setting in _VOLTS:
            value /= channel.shown_per_volt(setting)
        is_shared = setting in _COUPLED and any(c.is_coupled for c in self.channels.values())
        for each in self.channels.values() if is_shared else (channel,):
            self._store(each, setting, value)

    def align(self) -> None:
        now_s = self.stage.clock.now()
        for channel in self.channels.values():
            channel.started_at_s = now_s

    def _store(self, channel: Channel, setting: str, value: Any) -> None:
        low_v, high_v = -_WINDOW_V, _WINDOW_V
        if channel.has_limits:
            low_v, high_v = max(low_v, channel.limit_low_v), min(high_v, channel.limit_high_v)
        half_v = channel.amplitude_vpp / 2
        room_v = min(high_v - channel.offset_v, channel.offset_v - low_v)
        bounds = {
            "amplitude_vpp": (_LEAST_VPP, max(2 * room_v, _LEAST_VPP)),
            "offset_v": (low_v + half_v, high_v - half_v),
            "frequency_hz": (1e-6, self.TOP_HZ),
            "duty_percent": (0.01, 99.99),
            "am_depth_percent": (0.0, 120.0),
            "am_rate_hz": (2e-3, 1e6),
            "fm_rate_hz": (2e-3, 1e6),
            "fm_deviation_hz": (1e-6, channel.frequency_hz),
        }
        if setting in bounds:
            wanted, value = value, min(max(value, bounds[setting][0]), bounds[setting][1])
            if abs(wanted - value) > _SLACK_V and self.REPORTS_CLAMPING:
                self.complain(SETTINGS_CONFLICT if setting in _VOLTS else OUT_OF_RANGE)
        if setting in ("is_am", "is_fm") and value:
            channel.is_am = channel.is_fm = False
        if setting == "frequency_hz":
            channel.started_at_s = self.stage.clock.now()
        setattr(channel, setting, value)

    def _publish(self) -> None:
        for n, channel in self.channels.items():
            output = self._output(channel) if channel.is_on else None
            if output != self.outputs[n]:
                self.outputs[n] = output
                self.stage.light.drive(self.name, n, output)

    def _output(self, channel: Channel) -> Output:
        amplitude_vpp, modulation = channel.amplitude_vpp, None
        if channel.is_am:
            amplitude_vpp /= 2 if self.halves_am else 1
            # A generator's depth may pass the 100% that a rig file allows.
            modulation = Modulation.model_construct(
                kind="am", rate_hz=channel.am_rate_hz, depth=channel.am_depth_percent / 100
            )
        elif channel.is_fm:
            modulation = Modulation(
                kind="fm", rate_hz=channel.fm_rate_hz, deviation_hz=channel.fm_deviation_hz
            )
        return Output(
            channel.shape,  # type: ignore[arg-type]
            channel.frequency_hz,
            amplitude_vpp,
            channel.offset_v,
            math.radians(channel.phase_deg) + math.pi * channel.is_inverted,
            channel.started_at_s,
            channel.duty_percent / 100,
            modulation,
            self.is_external,
        )

    def _left_by_someone(self) -> Channel:
        """Return settings that would burn an LED if the output came on under them."""
        return replace(
            self.FACTORY,
            shape="square",
            amplitude_vpp=16.0,
            offset_v=-2.0,
            load_ohm=50.0,
            unit="VRMS",
            duty_percent=20.0,
            is_inverted=True,
            is_coupled=True,
            has_limits=True,
            is_am=True,
            am_depth_percent=120.0,
        )
