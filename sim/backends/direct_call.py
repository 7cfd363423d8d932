"""Calls an exported WebAssembly function without wasmtime's conversion of arguments."""

from collections.abc import Callable
from ctypes import POINTER, byref
from typing import Any

from wasmtime import _ffi

from lc3hw.errors import Error


def bind_procedure(export: Any) -> Callable[[], None]:
    """Return a faster equal of an `export` of `Host.instantiate` with no parameters or results."""
    (store,), trap = export.args, POINTER(_ffi.wasm_trap_t)()
    arguments = store._context(), byref(export.func._func), None, 0, None, 0, byref(trap)
    call: Any = _ffi.wasmtime_func_call

    def call_procedure(owner: Any = export) -> None:
        """`owner` keeps the store alive."""
        if call(*arguments) or trap:
            raise Error("generated WebAssembly code has trapped")

    return call_procedure
