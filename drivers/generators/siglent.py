"""Siglent SDG1000X and SDG2000X. Their error queue misses most mistakes, so it is not asked."""

import math
import re
from itertools import pairwise

from drivers.generators.levels import Levels
from drivers.generators.settings import Drive
from drivers.generators.visa import Value, VisaGenerator, spell

_UNIT = re.compile(r"(?<=\d)(HZ|V|S|VRMS|DBM|%)$")


class SiglentSdg(VisaGenerator):
    MODEL = r"SDG[12]\d\d(2)X"
    OUTPUT = "C{n}:OUTP"

    def _choose_reference(self, is_external: bool) -> None:
        # Only this mode has a phase to set.
        self.link.write("MODE PHASELOCKED")
        self._require("MODE", "PHASE", self._ask("MODE")[0])
        if is_external:
            self.link.write("ROSC EXT")
            self._require("ROSC", "EXT", self._ask("ROSC")[0])

    def _program(self, drive: Drive, frequency_hz: float, levels: Levels) -> tuple[float, float]:
        c = f"C{drive.channel}"
        self.link.write(f"{c}:SWWV STATE,OFF", f"{c}:BTWV STATE,OFF", f"{c}:MDWV STATE,OFF")
        load = "HZ" if levels.load_ohm == math.inf else levels.load_ohm
        output: dict[str, Value] = {"LOAD": load, "PLRT": "NOR"}
        self._write(f"{c}:OUTP ", output)
        # Each level is clamped to fit the other's present value, and any amplitude fits at 0 V.
        self.link.write(f"{c}:BSWV OFST,0")
        wave: dict[str, Value] = {
            "WVTP": drive.shape.upper(),
            "FRQ": frequency_hz,
            "AMP": levels.amplitude_vpp,
            "OFST": levels.offset_v,
            "PHSE": 0.0,
        }
        if drive.shape == "square":
            wave["DUTY"] = 50.0
        self._write(f"{c}:BSWV ", wave)

        modulated: dict[str, Value] = {}
        if modulation := drive.modulation:
            kind = modulation.kind.upper()
            modulated = {"SRC": "INT", "MDSP": "SINE", "FRQ": modulation.rate_hz}
            if kind == "AM":
                modulated["DEPTH"] = round(100 * modulation.depth, 1)
            else:
                modulated["DEVI"] = modulation.deviation_hz
            # Parameters sent while modulation is off are dropped.
            self.link.write(f"{c}:MDWV STATE,ON", f"{c}:MDWV {kind}")
            self._write(f"{c}:MDWV {kind},", modulated)
            # The kind is a lone word after the state.
            modulated["ON"] = kind

        self._read_back(f"{c}:OUTP", output)
        self._read_back(f"{c}:MDWV", {"STATE": "ON" if modulation else "OFF"} | modulated)
        replies = self._read_back(f"{c}:BSWV", wave)
        return float(replies["AMP"]), float(replies["OFST"])

    def _is_on(self, n: int) -> bool:
        if (state := self._ask(f"C{n}:OUTP")[0]) not in ("ON", "OFF"):
            raise self.link.nonsense(f"C{n}:OUTP?", state)
        return state == "ON"

    def _write(self, start: str, settings: dict[str, Value]) -> None:
        self.link.write(*(f"{start}{key},{spell(value)}" for key, value in settings.items()))

    def _ask(self, header: str) -> list[str]:
        """Return the words of a reply, without the header that it repeats and without units."""
        reply = self.link.query(f"{header}?")
        if not reply.startswith(f"{header} "):
            raise self.link.nonsense(f"{header}?", reply)
        return [_UNIT.sub("", word.strip()) for word in reply[len(header) :].upper().split(",")]

    def _read_back(self, header: str, settings: dict[str, Value]) -> dict[str, str]:
        # Lone words shift the pairing and keys vary with firmware, so a value is the word after
        # its key. The first counts: after CARR, keys come again for the carrier.
        words = self._ask(header)
        replies = dict(reversed(list(pairwise(words))))
        for key, wanted in settings.items():
            self._require(f"{header} {key}", wanted, replies.get(key, ""))
        return replies
