"""Rigol DS1000Z and MSO1000Z."""

import math
from itertools import product

import numpy as np

from drivers.daqs.scope import POLL_S, Scope, Trace, one_two_five
from drivers.errors import InstrumentError

_DIVISIONS = 12
_DEPTHS = (12_000, 120_000, 1_200_000, 12_000_000)
"""With one channel on. Two channels have half each, and half the top rate."""
_TOP_RATE_HZ = 1e9
_CHUNK_POINTS = 250_000
_ARMING_S = 1.0
_STATES = ("RUN", "WAIT", "TD", "AUTO", "STOP")
_BYTE_RAW = (0, 2)


class RigolDs1000z(Scope):
    MODEL = r"(?:DS|MSO)1\d\d([24])Z"
    SCALES_V = one_two_five(1e-3, 10.0)
    OFFSET_SIGN = -1

    _depth = 0
    _last_codes = b""

    def _set_time_base(self) -> float:
        settings, inputs = self.settings, len(self.settings.inputs)

        def misfit(choice: tuple[int, float]) -> float:
            record_s = _DIVISIONS * choice[1]
            rate_hz = choice[0] / record_s
            if rate_hz > 1.001 * _TOP_RATE_HZ / inputs:
                return math.inf
            # Too low a rate loses tones, where too high a one only takes longer to transfer.
            rate_misfit = math.log(rate_hz / settings.rate_hz)
            record_misfit = math.log(record_s / settings.capture_s)
            return max(0.3 * rate_misfit, -3 * rate_misfit) + abs(record_misfit)

        depths = [depth // inputs for depth in _DEPTHS]
        self._depth, scale_s = min(product(depths, one_two_five(5e-9, 50.0)), key=misfit)
        # The depth can be set only while running.
        self.link.write(":RUN")
        for _ in self._polls(0.0):
            if self._state() != "STOP":
                break
        self.link.write(f":TIM:SCAL {scale_s:g}", f":ACQ:MDEP {self._depth}")
        self._require(":ACQ:MDEP", str(self._depth))
        return _DIVISIONS * scale_s

    def _record(self, record_s: float) -> tuple[float, list[Trace]]:
        started_at_s, was_seen_running = self._shoot(record_s)
        fetched = [self._fetch(n) for n in self.settings.inputs]
        last_codes, self._last_codes = self._last_codes, fetched[0][0]
        if not was_seen_running and self._last_codes == last_codes:
            raise InstrumentError(f"{self.link.label} gave its previous record again")
        return started_at_s, [trace for _, trace in fetched]

    def _shoot(self, record_s: float) -> tuple[float, bool]:
        """Return when the record began, and whether the scope was seen to take it.

        A STOP straight after `:SING` may be the last capture's. It may also be this one's, if the
        light itself triggered a short record between two polls.
        """
        started_at_s, was_seen_running = self.clock.now(), False
        self.link.write(":SING")
        for count in self._polls(record_s):
            state = self._state()
            if state == "STOP" and (was_seen_running or count * POLL_S >= _ARMING_S):
                break
            was_seen_running |= state != "STOP"
            if state == "WAIT":
                self.link.write(":TFOR")
                # The trigger falls in the middle of the record.
                started_at_s = max(started_at_s, self.clock.now() - record_s / 2)
                self.clock.sleep(record_s / 2 - POLL_S)
        return started_at_s, was_seen_running

    def _state(self) -> str:
        if (state := self.link.query(":TRIG:STAT?")) not in _STATES:
            raise self.link.nonsense(":TRIG:STAT?", state)
        return state

    def _fetch(self, n: int) -> tuple[bytes, Trace]:
        self.link.write(f":WAV:SOUR CHAN{n}", ":WAV:MODE RAW", ":WAV:FORM BYTE")
        self._require(":WAV:SOUR", f"CHAN{n}")
        # Some firmware gives the screen's 1200 points in the preamble, so the depth is what counts.
        preamble = self._preamble()
        if (preamble.format, preamble.mode) != _BYTE_RAW:
            raise InstrumentError(f"{self.link.label} will not send its memory as bytes")
        chunks = []
        for start in range(0, self._depth, _CHUNK_POINTS):
            stop = min(start + _CHUNK_POINTS, self._depth)
            self.link.write(f":WAV:STAR {start + 1}", f":WAV:STOP {stop}")
            chunks.append(self.link.query_block(":WAV:DATA?"))
            if len(chunks[-1]) != stop - start:
                raise InstrumentError(
                    f"{self.link.label} sent {len(chunks[-1])} points of {stop - start}; "
                    "if it is on USB, use LAN"
                )
        data = b"".join(chunks)
        codes = np.frombuffer(data, np.uint8)
        volts = (codes.astype(float) - (preamble.yorigin + preamble.yref)) * preamble.yinc
        return data, Trace(volts, preamble.rate_hz, codes.min() == 0 or codes.max() == 255)
