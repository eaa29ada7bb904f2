"""An emulated Siglent SDG2000X."""

import math
from collections.abc import Iterator

from drivers.sim.generators.hardware import Channel, GeneratorEmulator
from drivers.sim.scpi import Reply

_WAVE = {
    "FRQ": "frequency_hz",
    "AMP": "amplitude_vpp",
    "OFST": "offset_v",
    "DUTY": "duty_percent",
    "PHSE": "phase_deg",
}
_MODULATION = {"FRQ": "{}_rate_hz", "DEPTH": "am_depth_percent", "DEVI": "fm_deviation_hz"}


class SiglentEmulator(GeneratorEmulator):
    """Wrong keys and clamped values leave its error queue empty."""

    MAKER = "Siglent Technologies"
    RESET_S = 2.5
    FACTORY = Channel(amplitude_vpp=4.0, load_ohm=math.inf)
    TOP_HZ = 120e6
    REPORTS_CLAMPING = False
    model = "SDG2122X"
    _is_locked = False

    def interpret(self, key: str, n: int, argument: str) -> Reply:
        words = iter(argument.upper().split(","))
        match key:
            case "C:OUTP?":
                return f"C{n}:OUTP {self._output_words(self.channels[n])}"
            case "C:BSWV?":
                return f"C{n}:BSWV {self._wave_words(n)}"
            case "C:MDWV?":
                return f"C{n}:MDWV {self._modulation_words(n)}"
            case "ROSC?":
                return f"ROSC {'EXT' if self.is_external else 'INT'},10MOUT,OFF"
            case "C:OUTP":
                self._set_output(n, words)
            case "C:BSWV":
                self._set_wave(n, words)
            case "C:MDWV":
                self._set_modulation(n, words)
            case "C:SWWV" | "C:BTWV":
                self._set_modulation(n, iter(("STATE", "OFF")))
            case "ROSC":
                self.is_external = argument.upper() == "EXT"
            case "MODE":
                self._is_locked = argument.upper() != "INDEPENDENT"
            case "MODE?":
                return f"MODE {'PHASE-LOCKED' if self._is_locked else 'INDEPENDENT'}"
            case _:
                raise LookupError(key)
        return None

    def _set_output(self, n: int, words: Iterator[str]) -> None:
        for word in words:
            if word in ("ON", "OFF"):
                self.set(n, "is_on", word == "ON")
            elif word == "LOAD":
                load = next(words, "")
                self.set(n, "load_ohm", math.inf if load == "HZ" else max(float(load), 50.0))
            elif word == "PLRT":
                self.set(n, "is_inverted", next(words, "") == "INVT")

    def _set_wave(self, n: int, words: Iterator[str]) -> None:
        # AMP is always peak to peak, whatever the panel shows.
        self.channels[n].unit = "VPP"
        for key, value in zip(words, words, strict=False):
            if key == "WVTP" and value in ("SINE", "SQUARE", "DC"):
                self.set(n, "shape", value.lower())
            elif key in _WAVE:
                self.set(n, _WAVE[key], float(value))
                if key == "FRQ" and self._is_locked:
                    self.align()

    def _set_modulation(self, n: int, words: Iterator[str]) -> None:
        channel, first = self.channels[n], next(words)
        if first == "STATE":
            is_on = next(words, "") == "ON"
            if is_on != (channel.is_am or channel.is_fm):
                self.set(n, "is_fm" if channel.is_fm else "is_am", is_on)
        elif first in ("AM", "FM") and (channel.is_am or channel.is_fm):
            self.set(n, f"is_{first.lower()}", True)
            for key, value in zip(words, words, strict=False):
                if key in _MODULATION:
                    self.set(n, _MODULATION[key].format(first.lower()), float(value))

    def _output_words(self, channel: Channel) -> str:
        load = "HZ" if channel.load_ohm == math.inf else f"{channel.load_ohm:g}"
        return (
            f"{'ON' if channel.is_on else 'OFF'},LOAD,{load},POWERON_STATE,OFF,"
            f"PLRT,{'INVT' if channel.is_inverted else 'NOR'}"
        )

    def _wave_words(self, n: int) -> str:
        channel = self.channels[n]
        offset_v = self.get(n, "offset_v")
        amplitude_vpp = channel.amplitude_vpp * channel.shown_per_volt("offset_v")
        if channel.shape == "dc":
            return f"WVTP,DC,MAX_OUT_AMP,20V,OFST,{offset_v:g}V"
        return (
            f"WVTP,{channel.shape.upper()},FRQ,{channel.frequency_hz:.10g}HZ,"
            f"PERI,{1 / channel.frequency_hz:g}S,AMP,{amplitude_vpp:g}V,"
            f"AMPVRMS,{amplitude_vpp / 8**0.5:.4g}Vrms,MAX_OUTPUT_AMP,20V,OFST,{offset_v:g}V,"
            f"HLEV,{offset_v + amplitude_vpp / 2:g}V,LLEV,{offset_v - amplitude_vpp / 2:g}V,"
            f"PHSE,{channel.phase_deg:g}"
        ) + (f",DUTY,{channel.duty_percent:g}" if channel.shape == "square" else "")

    def _modulation_words(self, n: int) -> str:
        channel = self.channels[n]
        if channel.is_am:
            kind, rate_hz, amount = "AM", channel.am_rate_hz, f"DEPTH,{channel.am_depth_percent:g}"
        elif channel.is_fm:
            kind, rate_hz = "FM", channel.fm_rate_hz
            amount = f"DEVI,{channel.fm_deviation_hz:.10g}HZ"
        else:
            return "STATE,OFF"
        return (
            f"STATE,ON,{kind},MDSP,SINE,SRC,INT,FRQ,{rate_hz:.10g}HZ,{amount},"
            f"CARR,{self._wave_words(n)}"
        )
