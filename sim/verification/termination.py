"""How a process that runs z3 ends on a signal."""

import os
import signal
from contextlib import AbstractContextManager

from lc3hw.sim.runtime.console.termination import TERMINATION_SIGNALS, install_handlers


def exit_on_signal() -> AbstractContextManager[None]:
    """Exit without clean-up, since an exception could be lost in one of z3's many finalisers."""
    numbers = (signal.SIGINT, *TERMINATION_SIGNALS)
    return install_handlers(dict.fromkeys(numbers, lambda number, _: os._exit(128 + number)))
