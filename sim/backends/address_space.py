"""Running WebAssembly under a limit on address space (`ulimit -v`).

By default wasmtime reserves 4 GiB for each memory, which lets it omit bounds checks.
"""

import os
import sys
lazy import resource

lazy import wasmtime

MEMORY_RESERVATION = 16 << 20
GUARD_SIZE = 0x10000


def get_address_space_limit() -> int | None:
    """Return the limit in bytes, or None if there is none."""
    if sys.platform == "win32":
        return None
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if limit == resource.RLIM_INFINITY else limit


def reduce_reservations(config: wasmtime.Config) -> None:
    config.memory_reservation = MEMORY_RESERVATION
    config.memory_reservation_for_growth = MEMORY_RESERVATION
    config.memory_guard_size = GUARD_SIZE
    config.parallel_compilation = False  # malloc reserves 64 MiB for each thread


def configure_child_processes() -> None:
    """Under a limit, make child Python processes run `child_site/sitecustomize.py` first."""
    if get_address_space_limit():
        directories = [os.path.join(os.path.dirname(__file__), "child_site")]
        directories += filter(None, [os.environ.get("PYTHONPATH")])
        os.environ["PYTHONPATH"] = os.pathsep.join(directories)
