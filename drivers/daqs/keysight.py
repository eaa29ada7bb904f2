"""Keysight (Agilent) InfiniiVision X-Series."""

import numpy as np

from drivers.daqs.scope import POLL_S, Scope, Trace, one_two_five
from drivers.errors import InstrumentError

_RUNNING_BIT = 8
_WORD = 1
_HOLE, _LOW_RAIL, _HIGH_RAIL = 0, 0x0100, 0xFF00
_POINTS = one_two_five(1e3, 2e6)


class KeysightInfiniiVision(Scope):
    MODEL = r"(?:DSO|MSO|EDU)-?X ?\d{3}([24])"
    SCALES_V = one_two_five(1e-3, 5.0)
    OFFSET_SIGN = 1

    def _set_time_base(self) -> float:
        record_s = self.settings.capture_s
        wanted = round(self.settings.rate_hz * record_s)
        points = next((points for points in _POINTS if points >= wanted), _POINTS[-1])
        self.link.write(":TIM:MODE MAIN", f":TIM:RANG {record_s:g}", ":ACQ:TYPE NORM")
        self.link.write(":WAV:FORM WORD", ":WAV:BYT LSBF", ":WAV:UNS 1")
        self.link.write(":STOP", ":WAV:POIN:MODE RAW", f":WAV:POIN {points:.0f}")
        self._require(":ACQ:TYPE", "NORM")
        self._require(":WAV:BYT", "LSBF")
        self._require(":WAV:UNS", "1")
        return record_s

    def _record(self, record_s: float) -> tuple[float, list[Trace]]:
        # It is polled, since :DIG would hang with no trigger. Reading :AER? clears it.
        self.link.write(":STOP")
        self.link.await_done()
        self.link.query_number(":AER?")
        started_at_s, is_armed = self.clock.now(), False
        self.link.write(":SING")
        for _ in self._polls(record_s):
            if is_armed and not int(self.link.query_number(":OPER:COND?")) & _RUNNING_BIT:
                break
            if not is_armed and (is_armed := bool(self.link.query_number(":AER?"))):
                # The trigger falls in the middle of the record.
                started_at_s = max(started_at_s, self.clock.now() - record_s / 2)
                self.link.write(":TRIG:FORC")
                self.clock.sleep(record_s / 2 - POLL_S)
            elif is_armed:
                self.link.write(":TRIG:FORC")
        return started_at_s, [self._fetch(n) for n in self.settings.inputs]

    def _fetch(self, n: int) -> Trace:
        self.link.write(f":WAV:SOUR CHAN{n}")
        self._require(":WAV:SOUR", f"CHAN{n}")
        preamble = self._preamble()
        data = self.link.query_block(":WAV:DATA?")
        if preamble.format != _WORD or not data or len(data) != 2 * preamble.points:
            raise InstrumentError(
                f"{self.link.label} sent {len(data)} bytes for {preamble.points:g} 16-bit points"
            )
        codes = np.frombuffer(data, "<u2")
        if codes.min() == _HOLE:
            raise InstrumentError(f"{self.link.label} sent a record with holes in it")
        volts = (codes.astype(float) - preamble.yref) * preamble.yinc + preamble.yorigin
        return Trace(volts, preamble.rate_hz, codes.min() <= _LOW_RAIL or codes.max() >= _HIGH_RAIL)
