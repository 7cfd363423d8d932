"""Turns SIGTERM and SIGHUP into an exception, so that clean-up runs as it does after Ctrl-C."""

import os
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

#: `timeout` and a closing terminal both signal twice, which must not abort the clean-up.
REPEAT_GRACE_SECONDS = 2.0
TERMINATION_SIGNALS = [
    number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP", "SIGBREAK")
]


class Terminated(KeyboardInterrupt):
    """A signal asked the process to exit. Unlike Ctrl-C, it must not return to a prompt."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.exit_status = 128 + signal_number
        self.timestamp = time.monotonic()


#: Signal handlers belong to the process, so this does too. `handle_termination` clears it.
_received: list[Terminated] = []


def raise_terminated(signal_number: int, _frame: object) -> None:
    """Handle a termination signal, ignoring a repeat within REPEAT_GRACE_SECONDS."""
    if not _received or time.monotonic() - _received[-1].timestamp > REPEAT_GRACE_SECONDS:
        _received.append(Terminated(signal_number))
        raise _received[-1]


def exit_without_clean_up() -> None:
    """Inside `handle_termination`, make its signals end the process without an exception."""
    for number in TERMINATION_SIGNALS:
        if signal.getsignal(number) is raise_terminated:
            signal.signal(number, lambda number, _: os._exit(128 + number))


def check_termination() -> None:
    """Raise `Terminated` again if an `except KeyboardInterrupt` clause has caught it."""
    if _received:
        raise _received[0]


@contextmanager
def install_handlers(handlers: Mapping[int, Callable[..., object]]) -> Iterator[None]:
    """Install `handlers` for the block. A signal that is ignored, as by `nohup`, stays ignored."""
    previous_handlers = {
        number: signal.signal(number, handler)
        for number, handler in handlers.items()
        if signal.getsignal(number) is not signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


@contextmanager
def handle_termination() -> Iterator[None]:
    """Raise `Terminated` if one of TERMINATION_SIGNALS arrives, however the block ends."""
    try:
        with install_handlers(dict.fromkeys(TERMINATION_SIGNALS, raise_terminated)):
            yield
    finally:
        try:
            check_termination()
        finally:
            _received.clear()
