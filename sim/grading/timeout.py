"""Ends a Python grader's function that a submission has sent into an endless computation."""

import faulthandler
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
lazy from multiprocessing import parent_process

REPEAT_SECONDS = 0.1  #: in case a bare `except` catches the first `FunctionTimeout`


class FunctionTimeout(BaseException):
    """Like KeyboardInterrupt, it passes through `except Exception`."""


def can_interrupt_thread() -> bool:
    """Only a signal interrupts `re`, and Windows has no timer signal."""
    return sys.platform != "win32" and threading.current_thread() is threading.main_thread()


def _raise_timeout(*_: object) -> None:
    raise FunctionTimeout


@contextmanager
def limit_cpu_time(seconds: float) -> Iterator[None]:
    """Raise `FunctionTimeout` in the block after `seconds`, or else end this worker process."""
    if sys.platform != "win32" and can_interrupt_thread():
        previous_handler = signal.signal(signal.SIGPROF, _raise_timeout)
        signal.setitimer(signal.ITIMER_PROF, seconds, REPEAT_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.signal(signal.SIGPROF, previous_handler)
    elif parent_process():
        with open(os.devnull, "w") as null_file:
            faulthandler.dump_traceback_later(seconds, exit=True, file=null_file)
            try:
                yield
            finally:
                faulthandler.cancel_dump_traceback_later()
    else:
        yield
