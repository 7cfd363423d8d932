"""Runs generated WebAssembly as machine code, through wasmtime."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import wasmtime
from wasmtime import _ffi

from lc3hw.sim.backends.address_space import get_address_space_limit, reduce_reservations

PAGE = 0x10000


def _close_handle(self: Any, is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
    """wasmtime's own destructor prints a traceback if Python's exit has cleared its modules."""
    if not is_exiting():
        self.close()


class WasmEngine(wasmtime.Engine):
    __del__ = _close_handle


class WasmModule(wasmtime.Module):
    __del__ = _close_handle


class Store(wasmtime.Store):
    __del__ = _close_handle


def _create_engine() -> WasmEngine:
    config = wasmtime.Config()
    config.memory_may_move = False  # lets generated code keep the memory's address in a register
    config.parallel_compilation = False  # its pool of threads would not survive a fork
    config.macos_use_mach_ports = False  # nor would the Mach ports on which it receives traps
    _ffi.wasmtime_config_wasm_branch_hinting_set(config.ptr(), True)  # it has no property
    if get_address_space_limit():
        reduce_reservations(config)
    return WasmEngine(config)


_ENGINE = _create_engine()  # now, since threads that raced to create it would each get their own


def compile_module(text: str) -> WasmModule:
    """Compile a module in the text format. Other threads run meanwhile."""
    return WasmModule(_ENGINE, text)


def format_imports(size: int) -> str:
    """Return the imports by which a module shares the memory and table of a `Host(size)`."""
    pages = -(-size // PAGE)
    return (
        f'(import "host" "memory" (memory {pages} {pages}))'
        '(import "host" "table" (table 0 funcref))'
    )


class Host:
    """`size` bytes of memory and a table of functions, for modules to share.

    A host keeps every module that it has instantiated, so replace it now and then.
    """

    def __init__(self, size: int, functions: int = 0) -> None:
        self._store = store = Store(_ENGINE)
        pages = -(-size // PAGE)
        try:
            memory = wasmtime.Memory(store, wasmtime.MemoryType(wasmtime.Limits(pages, pages)))
        except wasmtime.WasmtimeError as error:
            raise MemoryError(str(error)) from None
        slots = wasmtime.TableType(wasmtime.ValType.funcref(), wasmtime.Limits(functions, None))
        self._imports: list[Any] = [memory, wasmtime.Table(store, slots, None)]
        buffer: Any = memory.get_buffer_ptr(store)
        buffer.owner = store  # a view of the memory must keep it alive
        self.memory = memoryview(buffer).cast("B")

    def instantiate(self, module: WasmModule) -> dict[str, Callable[..., Any]]:
        """Return the functions that a module exports. A call costs some microseconds."""
        instance = wasmtime.Instance(self._store, module, self._imports)
        return {
            name: partial(export, self._store)
            for name, export in instance.exports(self._store).items()
            if isinstance(export, wasmtime.Func)
        }
