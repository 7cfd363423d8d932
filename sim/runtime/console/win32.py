"""The mode of a Windows console.

prompt_toolkit enables escape sequences only on standard output, and only during its own writes.
"""

import atexit
import ctypes
import msvcrt
import sys
from ctypes.wintypes import DWORD, HANDLE

assert sys.platform == "win32"

ENABLE_PROCESSED_OUTPUT = 0x1
ENABLE_VIRTUAL_TERMINAL_PROCESSING = 0x4
_kernel32 = ctypes.WinDLL("kernel32")


def get_console_mode(descriptor: int) -> int | None:
    """Return None if `descriptor` is not a console."""
    handle, mode = HANDLE(msvcrt.get_osfhandle(descriptor)), DWORD()
    return mode.value if _kernel32.GetConsoleMode(handle, ctypes.byref(mode)) else None


def enable_escape_sequences(descriptor: int) -> bool:
    """Make the console interpret escape sequences until exit, and return whether it can."""
    handle, mode = HANDLE(msvcrt.get_osfhandle(descriptor)), get_console_mode(descriptor) or 0
    atexit.register(_kernel32.SetConsoleMode, handle, mode)
    new_mode = mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING
    return bool(_kernel32.SetConsoleMode(handle, new_mode))
