"""Where jobs run: this computer's cores, or a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from optics.errors import VlplabError, import_extra

_CONNECT_S = 10
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
)


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: Callable[[], int]

    def results[Result](
        self, work: Callable[..., Result], jobs: Iterable[tuple]
    ) -> Iterator[Result]:
        """Yield results as they finish. Jobs hold data, so few are drawn ahead of the workers."""
        pending: set[Future[Result]] = set()
        for arguments in jobs:
            pending.add(self.executor.submit(work, *arguments))
            is_full = len(pending) >= 2 * max(self.count(), 1)
            done, pending = wait(pending, None if is_full else 0, FIRST_COMPLETED)
            yield from (future.result() for future in done)
        while pending:
            done, pending = wait(pending, None, FIRST_COMPLETED)
            yield from (future.result() for future in done)


def workers(count: int | None, scheduler: str | None) -> AbstractContextManager[Workers]:
    return _local(count) if scheduler is None else _cluster(scheduler)


@contextmanager
def _local(count: int | None) -> Iterator[Workers]:
    from joblib import cpu_count

    size = count or cpu_count(only_physical_cores=True)
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(size, multiprocessing.get_context("spawn"), _start_worker) as pool:
        try:
            yield Workers(pool, lambda: size)
        except BrokenProcessPool:
            raise VlplabError(
                "a worker died, perhaps for lack of memory; the finished cells are stored, "
                "so run the study again, with fewer --workers"
            ) from None
        finally:
            for child in set(multiprocessing.active_children()) - others:
                child.terminate()


def _start_worker() -> None:
    """Keep libraries that load later to one thread, and end when the parent does."""
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    distributed: Any = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise VlplabError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            yield Workers(client.get_executor(pure=False), lambda: len(client.nthreads()))
        except (distributed.KilledWorker, CancelledError, OSError) as error:
            raise VlplabError(
                f"the Dask cluster failed ({error}); the finished cells are stored, "
                "so run the study again to go on"
            ) from None
