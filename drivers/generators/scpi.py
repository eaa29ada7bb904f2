"""What the Keysight, Rigol and Tektronix dialects share."""

from typing import ClassVar

from drivers.generators.levels import Levels
from drivers.generators.settings import Drive
from drivers.generators.visa import Value, VisaGenerator, spell

Settings = dict[str, Value]
"""Values by header, in the order of writing. `{n}` in a header is the channel."""


class ScpiGenerator(VisaGenerator):
    """A generator in which every setting has a header, and `?` after it reads it back."""

    OUTPUT = "OUTP{n}"
    ROOT: ClassVar[str] = ""
    """What the family's manual puts before each of the headers below."""
    LOAD: ClassVar[str] = "OUTP{n}:LOAD"
    SHAPE: ClassVar[str] = "SOUR{n}:FUNC"
    FREQUENCY: ClassVar[str] = "SOUR{n}:FREQ"
    AMPLITUDE: ClassVar[str] = "SOUR{n}:VOLT"
    OFFSET: ClassVar[str] = "SOUR{n}:VOLT:OFFS"
    PHASE: ClassVar[str] = "SOUR{n}:PHAS"
    DUTY: ClassVar[str | None] = "SOUR{n}:FUNC:SQU:DCYC"
    REFERENCE: ClassVar[str]

    def _lifted_limits(self, levels: Levels) -> Settings:
        """Return what takes the generator's own voltage limits out of the way."""
        return {}

    def _limits(self, levels: Levels) -> Settings:
        """Return what makes the generator itself hold to the LED's limits."""
        return {}

    def _choose_reference(self, is_external: bool) -> None:
        self._set({self.REFERENCE: "EXT" if is_external else "INT"})

    def _program(self, drive: Drive, frequency_hz: float, levels: Levels) -> tuple[float, float]:
        n = drive.channel
        plain: Settings = {"SOUR{n}:AM:STAT": "OFF", "SOUR{n}:FM:STAT": "OFF"}
        load: Settings = {self.LOAD: levels.load_ohm, "SOUR{n}:VOLT:UNIT": "VPP"}
        # Each level is clamped to fit the other's present value, and any amplitude fits at 0 V.
        self._write(plain | self._lifted_limits(levels) | load | {self.OFFSET: 0.0}, n)
        self.link.write("*CLS")

        wave: Settings = {
            self.SHAPE: "SQU" if drive.shape == "square" else "SIN",
            self.FREQUENCY: frequency_hz,
            self.AMPLITUDE: levels.amplitude_vpp,
            self.OFFSET: levels.offset_v,
            self.PHASE: 0.0,
            "OUTP{n}:POL": "NORM",
        }
        if drive.shape == "square" and self.DUTY:
            wave[self.DUTY] = 50.0
        wave |= self._limits(levels) | _modulation(drive)
        self._write(wave, n)
        replies = self._read_back(plain | load | wave, n)
        self.link.require_no_error(f"channel {n} was being set")
        return float(replies[self.AMPLITUDE]), float(replies[self.OFFSET])

    def _is_on(self, n: int) -> bool:
        query = f"{self.OUTPUT.format(n=n)}?"
        if (reply := self.link.query(query)) not in ("0", "1", "OFF", "ON"):
            raise self.link.nonsense(query, reply)
        return reply in ("1", "ON")

    def _set(self, settings: Settings) -> None:
        self._write(settings)
        self._read_back(settings)

    def _write(self, settings: Settings, n: int = 1) -> None:
        for key, value in settings.items():
            self.link.write(f"{self.ROOT}{key.format(n=n)} {spell(value)}")

    def _read_back(self, settings: Settings, n: int = 1) -> dict[str, str]:
        replies = {key: self.link.query(f"{self.ROOT}{key.format(n=n)}?") for key in settings}
        for key, wanted in settings.items():
            self._require(key.format(n=n), wanted, replies[key])
        return replies


def _modulation(drive: Drive) -> Settings:
    if not (modulation := drive.modulation):
        return {}
    settings: Settings = {"SOUR": "INT", "INT:FUNC": "SIN", "INT:FREQ": modulation.rate_hz}
    if modulation.kind == "am":
        settings["DEPT"] = round(100 * modulation.depth, 1)
    else:
        settings["DEV"] = modulation.deviation_hz
    settings["STAT"] = "ON"
    return {f"SOUR{{n}}:{modulation.kind.upper()}:{key}": value for key, value in settings.items()}
