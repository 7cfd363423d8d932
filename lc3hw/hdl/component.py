"""The base class of the CPU's components."""

from collections.abc import Mapping
from typing import Any

from amaranth import Module, Shape, Value
from amaranth.lib import wiring

from lc3hw.hdl.control.word import FIELDS, AddedChoice

CONTROL_PORTS = frozenset(field.attribute for field in FIELDS)

#: By the attribute of a mux's select, the value of each input that extensions add to the mux.
type AddedInputs = Mapping[str, Mapping[AddedChoice, Value]]


class DatapathComponent(wiring.Component):
    """A component that its constructor connects: `ALU(control, ir=ir, sr1_out=a, sr2_out=b)`.

    A port with the name of a control signal is connected to that signal of `control`. A connected
    port is the given signal itself, not a copy, which saves Amaranth's simulator a delta cycle for
    each connection. Other ports get new signals, as in any component.
    """

    def __init__(self, control: Any = None, **signals_by_port: Value) -> None:
        super().__init__()
        ports = self.signature.members
        self.added_inputs: AddedInputs = {}
        if control is not None:
            for name in CONTROL_PORTS.intersection(ports):
                setattr(self, name, getattr(control, name))  # added choices may have widened it
        for name, signal in signals_by_port.items():
            if name not in ports or Shape.cast(ports[name].shape).width != len(signal):
                raise TypeError(f"{type(self).__name__} has no {len(signal)}-bit port {name!r}")
            setattr(self, name, signal)

    def select_added_inputs(self, m: Module, **outputs_by_select: Value) -> None:
        """Override each mux's output while its select has a choice that an extension added."""
        for select, output in outputs_by_select.items():
            for choice, value in self.added_inputs.get(select, {}).items():
                with m.If(getattr(self, select) == choice):
                    m.d.comb += output.eq(value)
