"""Put a connected rig through its paces: in the dark, with every LED lit, and one at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from calibration import findings, spans
from calibration.cables import judge_cables, telling_poses
from calibration.demodulation import Levels, average
from calibration.findings import Finding
from calibration.meter import ToneMeter
from calibration.station import Sample, Station
from calibration.tones import Plan
from drivers.daqs.role import Capture
from drivers.errors import InstrumentError, SetupError
from optics.arrays import Floats
from optics.pose import Pose, normal_of

_CAPTURES = 4
_SWITCHING_S = 0.2
"""Time for an LED's driver, and an AC-coupled input, to settle."""


@dataclass
class BringUp:
    """Each method yields findings as it measures. The bench's session makes the rig safe."""

    station: Station
    meter: ToneMeter
    tell: Callable[[str], object]

    def check(self, may_move: bool) -> Iterator[Finding]:
        plan = self.meter.prepare()
        widest = self.meter.daq.set_span(-spans.WIDEST_V, spans.WIDEST_V)
        yield from _tones(plan)
        poses = self._set_off() if may_move else []
        self.tell("Measuring the dark spectrum")
        capture, dark = self._look()
        yield from findings.dark(capture, dark, plan.tones)

        self.tell("Lighting every LED")
        self.station.light()
        self.station.bench.clock.sleep(_SWITCHING_S)
        if poses:
            yield from self._zero_ranges()
            samples = [self.station.measure(pose) for pose in poses]
            yield from self._judge_tour(samples)
            readings = [sample.reading for sample in samples]
        else:
            yield findings.NOT_MOVED
            readings = [self.station.read()]
        yield findings.headroom([each.capture for each in readings if each.capture], widest)
        rss = np.array([reading.rss for reading in readings])
        yield from self._one_at_a_time(plan, poses, rss, dark)
        if poses:
            self.station.park()

    def check_covered(self) -> Iterator[Finding]:
        """Look for electrical pickup, with the photodiode under a light-tight cover."""
        plan = self.meter.prepare()
        for index, led in enumerate(self.meter.leds):
            yield findings.pickup(led, index, self._alone(plan, index))

    def _set_off(self) -> list[Pose]:
        """Home, go to the reference pose, and return the poses to visit."""
        site = self.station.site
        poses = telling_poses(site.workspace, site.leds, site.reference)
        self.station.require_route([site.reference, *poses])
        self.tell("Homing")
        self.station.home()
        self.station.go(site.reference)
        return poses

    def _zero_ranges(self) -> Iterator[Finding]:
        if not self.meter.needs_reference:
            return
        reported = self.station.go(self.station.site.reference)
        try:
            self.station.zero_ranges(reported)
        except (SetupError, InstrumentError) as error:
            yield findings.from_error("ranges", "phases", error)

    def _judge_tour(self, samples: list[Sample]) -> Iterator[Finding]:
        leds, first = self.meter.leds, samples[0]
        room_xyz_m = np.array([sample.reported.room_xyz_m for sample in samples])
        rss, sigma, range_diff_m = (
            np.array([getattr(sample.reading, name) for sample in samples])
            for name in ("rss", "sigma", "range_diff_m")
        )
        normal = normal_of(first.commanded.attitude_deg or (0.0, 0.0, 0.0))
        yield from judge_cables(leds, room_xyz_m, normal, rss, sigma)
        if first.imu:
            yield findings.imu(first.imu, first.reported)
        if self.meter.settings.range_differences and not self.meter.needs_reference:
            yield findings.ranges(leds, room_xyz_m, range_diff_m)

    def _one_at_a_time(
        self, plan: Plan, poses: list[Pose], together: Floats, dark: Levels
    ) -> Iterator[Finding]:
        """Light each LED alone, at the pose where it read highest among the others."""
        leds, brightest = self.meter.leds, together.argmax(axis=0)
        for led in leds:
            self.meter.generators[led.generator].darken(led.channel)
        alone = {}
        for index in np.argsort(-brightest, kind="stable").tolist():
            if poses and self.station.pose != poses[brightest[index]]:
                self.station.go(poses[brightest[index]])
            alone[index] = self._alone(plan, index)
        seen = [index for index in sorted(alone) if findings.is_seen(alone[index])[index]]
        if not seen:
            yield findings.NO_LIGHT
            return
        yield from (findings.light(led, index, alone[index]) for index, led in enumerate(leds))
        if len(leds) > 1:
            yield from (findings.crosstalk(leds, index, alone[index], dark) for index in seen)
            rss, sigma = np.transpose([(alone[i].rss[i], alone[i].sigma[i]) for i in seen])
            yield findings.compression(together.max(axis=0)[seen], rss, sigma * _CAPTURES**0.5)

    def _alone(self, plan: Plan, index: int) -> Levels:
        led = self.meter.leds[index]
        generator = self.meter.generators[led.generator]
        self.tell(f"Lighting {led.name} alone")
        generator.light(led, plan.tones[index].frequency_hz)
        self.station.bench.clock.sleep(_SWITCHING_S)
        _, levels = self._look()
        generator.darken(led.channel)
        return levels

    def _look(self) -> tuple[Capture, Levels]:
        self.station.proceed()
        taken = [
            spans.capture_in_range(self.meter.daq, self.meter.measure) for _ in range(_CAPTURES)
        ]
        return taken[-1][0], average([levels for _, levels in taken])


def _tones(plan: Plan) -> Iterator[Finding]:
    advice = "Change frequency_hz, or leave it out to have the tone planned."
    warnings = plan.warnings()
    yield from (Finding("tones", "plan", "warning", line, advice) for line in warnings)
    if not warnings:
        text = f"{min(plan.frequencies_hz):.7g} to {max(plan.frequencies_hz):.7g} Hz"
        tones_hz = {tone.name: tone.frequency_hz for tone in plan.tones}
        yield Finding("tones", "plan", "ok", text, values={"tones_hz": tones_hz})
