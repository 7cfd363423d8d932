"""Keys from a terminal: one at a time, without echo, and as the bytes that xterm would send.

A POSIX terminal sends those bytes itself. A Windows console sends key events, which prompt_toolkit
decodes. Its raw mode is not used, because that disables the Ctrl-C and Ctrl-Z signals.
"""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
lazy import msvcrt
lazy import termios
lazy import tty

lazy from prompt_toolkit.input import win32 as win32_input
lazy from prompt_toolkit.key_binding import KeyPress
lazy from prompt_toolkit.keys import Keys

from lc3hw.sim.runtime.console.streams import POLL_SECONDS, STDIN, read_stdin
from lc3hw.sim.runtime.console.termination import install_handlers, raise_terminated


def encode_keys(key_presses: Iterable[KeyPress]) -> bytes:
    """Return the UTF-8 text and escape sequences of `key_presses`, with Enter as x0A."""
    text = "".join(press.data for press in key_presses if press.key != Keys.WindowsMouseEvent)
    return text.replace("\r", "\n").encode(errors="replace")


if sys.platform == "win32":

    def read_terminal(wait: bool) -> bytes | None:
        # prompt_toolkit is slow to import, so a program that needs no key never loads it.
        while wait or msvcrt.kbhit():
            if keys := encode_keys(win32_input.ConsoleInputReader(recognize_paste=False).read()):
                return keys
            if not wait:
                break
            time.sleep(POLL_SECONDS)
        return None

    @contextmanager
    def use_cbreak_mode() -> Iterator[None]:
        """Do nothing: key events are neither echoed nor line-buffered in any console mode."""
        yield

else:

    def read_terminal(wait: bool) -> bytes | None:
        """Return the keys that were typed, with the same results as `read_stdin`."""
        return None if not wait and _is_background_job() else read_stdin(wait)

    def _is_background_job() -> bool:
        """Return whether reading the terminal or changing its mode would stop this process."""
        try:
            return os.tcgetpgrp(STDIN) not in (0, os.getpgrp())
        except OSError:  # not the controlling terminal
            return False

    @contextmanager
    def use_cbreak_mode() -> Iterator[None]:
        """Turn off line editing and echo inside the block, while this is the foreground job."""
        original_mode = None

        def set_mode(*_: object) -> None:
            nonlocal original_mode
            if not _is_background_job():
                with suppress(termios.error):  # the terminal has hung up
                    mode = termios.tcgetattr(STDIN)
                    original_mode = original_mode or termios.tcgetattr(STDIN)
                    tty.cfmakecbreak(mode)
                    mode[tty.IFLAG] |= termios.ICRNL
                    termios.tcsetattr(STDIN, termios.TCSANOW, mode)

        def restore_mode() -> None:
            if original_mode and not _is_background_job():
                with suppress(termios.error):
                    termios.tcsetattr(STDIN, termios.TCSANOW, original_mode)

        def suspend_process(*_: object) -> None:
            restore_mode()
            os.kill(os.getpid(), signal.SIGSTOP)

        handlers: dict[int, Callable[..., None]] = {
            signal.SIGQUIT: raise_terminated,
            signal.SIGTSTP: suspend_process,
            signal.SIGCONT: set_mode,
        }
        with install_handlers(handlers):
            try:
                set_mode()
                yield
            finally:
                restore_mode()
