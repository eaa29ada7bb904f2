"""One process's work on a rig, and how it ended."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass

from calibration import locks
from calibration.bench import Bench
from calibration.ledger import Ledger
from calibration.station import Paused
from db import Database, DatabaseError
from db.records import Status

Tell = Callable[[str], object]


@dataclass
class Shift:
    bench: Bench
    tell: Tell
    status: Status = "failed"
    reason: str = ""
    _ledger: Ledger | None = None

    @contextmanager
    def session(self) -> Iterator[None]:
        """Hold the bench. The ending is stored last, so that no disk can delay the safe state."""
        with ExitStack() as stack:
            stack.callback(self._store_ending)
            stack.enter_context(self.bench.session())
            yield

    @contextmanager
    def working(self, ledger: Ledger, promise: str) -> Iterator[None]:
        """Note how a block ends. The first Ctrl-C is answered with a promise to stop."""

        def promise_to_stop() -> None:
            # A signal handler runs this, perhaps in the middle of another write to the terminal.
            with suppress(RuntimeError, OSError):
                self.tell(f"{promise} Press Ctrl-C again to halt at once.")

        self._ledger, signals = ledger, self.bench.signals
        try:
            with signals.patient(promise_to_stop):
                yield
        except Paused:
            why = "Ctrl-C" if signals.is_stop_requested else "the time limit"
            self.status, self.reason = "stopped", f"stopped for {why}"
        except BaseException as error:
            is_halt = isinstance(error, KeyboardInterrupt)
            self.status, self.reason = "stopped" if is_halt else "failed", str(error)
            raise
        else:
            self.status, self.reason = "complete", "complete"

    def _store_ending(self) -> None:
        # What made a run fail, a full disk perhaps, is the error that the user should see.
        with suppress(*[DatabaseError] * (self.status == "failed")):
            if self._ledger:
                self._ledger.close(self.status, self.reason)


def claim(database: Database, name: str) -> AbstractContextManager[None]:
    """Keep other processes from adding to a campaign."""
    return locks.held(f"{database.path.resolve()}:{name}", f"the campaign {name!r}")


def ignore(_: object) -> None:
    """Stand in for a listener."""
