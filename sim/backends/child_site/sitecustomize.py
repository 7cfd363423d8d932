"""Reduces wasmtime's reservations for Yosys and nextpnr, whose packages have no such setting."""

import os
import sys

lazy import wasmtime

lazy from lc3hw.sim.backends.address_space import reduce_reservations


def patch_wasmtime() -> None:
    class Config(wasmtime.Config):
        def __init__(self) -> None:
            super().__init__()
            reduce_reservations(self)
            # Compiling Yosys takes 1.2 GB with the default register allocator, 0.8 GB with this.
            self.cranelift_flag_set("regalloc_algorithm", "single_pass")

    vars(wasmtime).update(Config=Config)
    # YoWASP's cache key leaves out these settings, so its usual entries would be overwritten.
    cache_directory = os.environ.get("YOWASP_CACHE_DIR") or os.path.expanduser("~/.cache/YoWASP")
    os.environ["YOWASP_CACHE_DIR"] = os.path.join(cache_directory, "reduced")


# Grading workers are children too, and the single-pass allocator would slow their programs.
if any("yowasp_" in argument for argument in sys.orig_argv):
    patch_wasmtime()
