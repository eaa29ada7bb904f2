"""A rig's instruments, handled as one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from calibration import locks
from calibration.reading import Meter
from calibration.signals import Signals
from drivers.clock import Clock
from drivers.daqs.role import Daq
from drivers.errors import InstrumentError, SetupError
from drivers.generators.role import Generator
from drivers.generators.settings import Led
from drivers.imus.role import Imu
from drivers.instrument import Identity, Instrument
from drivers.positioners.role import Positioner
from optics.errors import VlplabError


class UnsafeError(VlplabError):
    """An output may still be on, or the positioner may still be moving."""

    def __init__(self, failures: Mapping[str, Exception], cause: BaseException | None = None):
        super().__init__(
            f"NOT SAFE: check {', '.join(failures)} by hand, then run `vlplab safe`. "
            + _summarise(failures)
            + (f". This followed: {cause}" if cause and str(cause) else "")
        )


@dataclass
class Bench:
    """The instruments of one rig. A direct simulation has no generators and no digitizer."""

    clock: Clock
    leds: Sequence[Led]
    generators: Mapping[str, Generator]
    daq: Daq | None
    meter: Meter
    positioner: Positioner
    imu: Imu | None = None
    is_private: bool = False
    """The instruments are simulated in this process, so they need no locks and no addresses."""
    signals: Signals = field(default_factory=Signals, init=False)
    identities: dict[str, Identity] = field(default_factory=dict, init=False)

    @property
    def instruments(self) -> dict[str, Instrument]:
        """Every instrument, in the order of connection, by its table's name in the rig file."""
        generators = {f"generators.{name}": each for name, each in self.generators.items()}
        others = {"positioner": self.positioner, "daq": self.daq, "imu": self.imu}
        return generators | {role: each for role, each in others.items() if each}

    @contextmanager
    def session(self) -> Iterator[dict[str, Identity]]:
        """Lock and connect everything, and make it safe on every exit that can be caught.

        Signals arrive as `Halted`. Raises `UnsafeError` if the safe state was not reached.
        """
        self.identities = {}
        with ExitStack() as stack:
            self._lock(self.instruments, stack)
            stack.enter_context(self.signals.caught())
            cause = None
            try:
                try:
                    self.connect(self.instruments)
                    yield dict(self.identities)
                finally:
                    self.signals.shield()
            except BaseException as error:
                cause = error
                raise
            finally:
                self._shut_down(cause)

    def connect(self, names: Iterable[str]) -> None:
        """Connect afresh, which switches outputs off. One failure does not hold up the others."""
        failures: dict[str, Exception] = {}
        for name in names:
            try:
                identity = self._connect(self.instruments[name])
                if identity != (known := self.identities.setdefault(name, identity)):
                    raise InstrumentError(f"was {known.text!r}, but now says {identity.text!r}")
            except VlplabError as error:
                failures[name] = error
        if len(failures) == 1:
            raise next(iter(failures.values()))
        if failures:
            may_pass = all(isinstance(error, InstrumentError) for error in failures.values())
            raise (InstrumentError if may_pass else SetupError)(_summarise(failures))

    def rescue(self) -> dict[str, Exception | None]:
        """Make all that lights or moves safe from cold, and return each one's failure or None."""
        outcomes: dict[str, Exception | None] = {}
        with ExitStack() as stack:
            stack.enter_context(self.signals.caught())
            self.signals.shield()
            keys: set[str] = set()
            for name in filter(is_hazard, self.instruments):
                instrument = self.instruments[name]
                try:
                    self._lock({name: instrument}, stack, keys)
                    stack.callback(_close, instrument)
                    self._connect(instrument)
                    instrument.make_safe()
                    outcomes[name] = None
                except Exception as error:
                    outcomes[name] = error
        return outcomes

    def _connect(self, instrument: Instrument) -> Identity:
        """Try twice, since a killed process may have left half a conversation behind."""
        if instrument.settings.has_placeholder and not self.is_private:
            raise SetupError(
                "an address in the rig file is still a preset's placeholder; "
                "put in the instrument's own, or add --simulate"
            )
        with suppress(InstrumentError):
            return instrument.connect()
        return instrument.connect()

    def _lock(
        self, instruments: Mapping[str, Instrument], stack: ExitStack, keys: set[str] | None = None
    ) -> None:
        if self.is_private:
            return
        keys = set() if keys is None else keys
        for name, instrument in instruments.items():
            address = instrument.settings.address
            if address and (key := locks.address_key(address)) not in keys:
                stack.enter_context(locks.held(key, f"{name} at {address}"))
                keys.add(key)

    def _shut_down(self, cause: BaseException | None) -> None:
        reached = {name: each for name, each in self.instruments.items() if name in self.identities}
        hazards = sorted(filter(is_hazard, reached), key=lambda name: name != "positioner")
        # Every instrument gets its first chance before any is given a second, slower one.
        failures: dict[str, Exception] = {}
        for name in hazards:
            try:
                reached[name].make_safe()
            except Exception as error:
                failures[name] = error
        for name in list(failures):
            with suppress(Exception):
                self._connect(reached[name])
                reached[name].make_safe()
                del failures[name]
        for name, instrument in self.instruments.items():
            if name in reached and name not in hazards:
                with suppress(Exception):
                    instrument.make_safe()
            _close(instrument)
        if failures:
            raise UnsafeError(failures, cause)


def is_hazard(name: str) -> bool:
    """Say whether an instrument, named as in `Bench.instruments`, lights or moves anything."""
    return name not in ("daq", "imu")


def _close(instrument: Instrument) -> None:
    with suppress(Exception):
        instrument.close()


def _summarise(failures: Mapping[str, Exception]) -> str:
    """Name together the instruments that failed in the same way."""
    names: dict[str, list[str]] = {}
    for name, error in failures.items():
        names.setdefault(str(error), []).append(name)
    return "; ".join(f"[{', '.join(each)}] {message}" for message, each in names.items())
