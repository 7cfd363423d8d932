"""A process pool in which a worker's death costs at most the item that it was working on.

`ProcessPoolExecutor` cannot do that. It fails every pending item without identifying the one that
was running, and it hangs if a worker is killed while writing to the shared result pipe. So each
worker here has a private pipe, and a `ThreadPoolExecutor` schedules the chunks and orders results.
"""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import batched, chain
from multiprocessing import get_context, parent_process
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import Any

from lc3hw.errors import Error
from lc3hw.sim.runtime.console.termination import exit_without_clean_up

MAX_ATTEMPTS = 2  #: for one item, since something else may have caused a worker to be killed
MAX_START_ATTEMPTS = 3
BUFFERED_ITEMS = 128  #: for each worker, so that one slow item does not leave the others idle


def can_fork() -> bool:
    """A forked worker starts in milliseconds, but would lose any thread, such as the JIT's."""
    return sys.platform == "linux" and threading.active_count() == 1


class Worker[Item, Result]:
    """The parent's end of a worker process, which is restarted if it dies."""

    def __init__(
        self, function: Callable[[Item], Result], create_failure: Callable[[Item, str], Result]
    ) -> None:
        self.function, self.create_failure = function, create_failure
        self.process: BaseProcess | None = None
        self.is_ready = self.is_cancelled = False
        self.lock = threading.Lock()  #: so that no process starts after `cancel`

    def map_chunk(self, items: Sequence[Item]) -> list[Result | Error]:
        """Return the result for each of `items`, or the `Error` that it raised."""
        results: list[Result | Error] = []
        failed_indexes = []
        while (index := len(results)) < len(items):
            if not self.is_ready:
                self._wait_until_ready()
            try:
                self.connection.send(items[index:])
                while (index := len(results)) < len(items):
                    results.append(self.connection.recv())
            except EOFError, OSError:
                reason = self.stop_process()
                failed_indexes.append(index)
                if failed_indexes.count(index) == MAX_ATTEMPTS:
                    results.append(self.create_failure(items[index], reason))
        return results

    def _wait_until_ready(self) -> None:
        for _ in range(MAX_START_ATTEMPTS):
            if self.process is None:
                self.start_process()
            with suppress(EOFError, OSError):
                self.connection.send(self.function)
                self.connection.recv()
                self.is_ready = True
                return
            reason = self.stop_process()
        message = f"cannot start a worker process: it {reason}; set `jobs` to 1"
        raise Error(message, options=["jobs"])

    def start_process(self) -> None:
        context: Any = get_context("fork" if can_fork() else "spawn")
        with _block_keyboard_interrupt(), self.lock:
            if self.is_cancelled:
                raise CancelledError
            try:
                self.connection, child_connection = context.Pipe()
                with child_connection:
                    process = context.Process(target=_serve, args=[child_connection], daemon=True)
                    process.start()
            except OSError as error:
                raise Error(f"cannot start a worker process: {error.strerror}") from None
            self.process = process

    def cancel(self) -> None:
        """Make `map_chunk` raise, from another thread."""
        with self.lock:
            self.is_cancelled = True
            if self.process:
                self.process.kill()

    def stop_process(self) -> str:
        """End the process if there is one, and describe how it ended."""
        with self.lock:
            process, self.process, self.is_ready = self.process, None, False
        if process is None:
            return ""
        process.kill()
        process.join()
        self.connection.close()
        status = process.exitcode or 0
        return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


def map_in_workers[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    worker_count: int,
    chunk_size: int,
    create_failure: Callable[[Item, str], Result],
) -> Generator[Result]:
    """Yield `function(item)` in the order of `items`, and re-raise any `Error` that it raises.

    An item whose worker dies is tried again. If that worker dies too, its result is
    `create_failure(item, reason)`. No worker outlives the generator or this process.
    """
    workers = [Worker(function, create_failure) for _ in range(worker_count)]
    idle_workers: SimpleQueue[Worker[Item, Result]] = SimpleQueue()

    def map_chunk(chunk: Sequence[Item]) -> list[Result | Error]:
        worker = idle_workers.get()
        try:
            return worker.map_chunk(chunk)
        finally:
            idle_workers.put(worker)

    executor = ThreadPoolExecutor(worker_count)
    try:
        for worker in workers:
            worker.start_process()
            idle_workers.put(worker)
        chunks = batched(items, chunk_size, strict=False)
        chunk_count = max(BUFFERED_ITEMS // chunk_size, 2) * worker_count
        results = executor.map(map_chunk, chunks, buffersize=chunk_count)
        for result in chain.from_iterable(results):
            if isinstance(result, Error):
                raise result
            yield result
    finally:
        for worker in workers:
            worker.cancel()
        executor.shutdown(cancel_futures=True)
        for worker in workers:
            worker.stop_process()


@contextmanager
def _block_keyboard_interrupt() -> Iterator[None]:
    """Block SIGINT. A child inherits the mask, so Ctrl-C prints no traceback while it starts."""
    if sys.platform == "win32":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _serve(connection: Any) -> None:
    """Run a worker: receive the function, report readiness, then answer each item of each chunk."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops its workers
    exit_without_clean_up()  # a fork has inherited the parent's handlers
    gc.freeze()  # and its objects, whose finalizers are the parent's to run
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        function = connection.recv()
        connection.send(None)
        while True:
            for item in connection.recv():
                try:
                    connection.send(function(item))
                except Error as error:
                    connection.send(Error(str(error)))


def _exit_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)
