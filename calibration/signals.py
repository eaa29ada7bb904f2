"""Turn Ctrl-C, SIGTERM and SIGHUP into an orderly exit."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

_HALTING = ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")


class Halted(KeyboardInterrupt):
    """A signal asked the process to stop at once."""

    def __init__(self, number: int) -> None:
        super().__init__(f"halted by {signal.Signals(number).name}")
        self.exit_code = 128 + number


class Signals:
    """Raises `Halted` in the main thread, once, so that no later signal can cut clean-up short."""

    def __init__(self) -> None:
        self.is_stop_requested = False
        self._on_first_interrupt: Callable[[], object] | None = None
        self._is_shielded = False
        self._held: int | None = None

    @contextmanager
    def caught(self) -> Iterator[None]:
        """Install the handlers. Only the main thread can, so elsewhere this does nothing."""
        self.is_stop_requested, self._is_shielded, self._held = False, False, None
        numbers = [getattr(signal, name) for name in _HALTING if hasattr(signal, name)]
        # Under nohup a campaign is meant to outlive its terminal.
        numbers = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
        with ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, *numbers):
                    previous = signal.signal(number, self._handle)
                    restore.callback(signal.signal, number, previous or signal.SIG_DFL)
            yield

    @contextmanager
    def patient(self, on_first_interrupt: Callable[[], object]) -> Iterator[None]:
        """Let the first Ctrl-C only set `is_stop_requested`."""
        self._on_first_interrupt = on_first_interrupt
        try:
            yield
        finally:
            self._on_first_interrupt = None

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Hold back a halt until a short block has finished."""
        was_shielded, self._is_shielded = self._is_shielded, True
        try:
            yield
        finally:
            self._is_shielded = was_shielded
        if self._held is not None and not was_shielded:
            self._halt(self._held)

    def shield(self) -> None:
        """Ignore every signal for as long as the handlers stay installed."""
        self._is_shielded = True

    def _handle(self, number: int, _: FrameType | None) -> None:
        is_first, self.is_stop_requested = not self.is_stop_requested, True
        if number == signal.SIGINT and is_first and self._on_first_interrupt:
            self._on_first_interrupt()
        elif self._is_shielded:
            self._held = number
        else:
            self._halt(number)

    def _halt(self, number: int) -> None:
        self.shield()
        raise Halted(number)
