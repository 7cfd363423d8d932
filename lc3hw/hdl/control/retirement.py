"""Not in the book: reports each step, for traces, lockstep and proofs."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib.wiring import In

from lc3hw.hdl.component import DatapathComponent
from lc3hw.hdl.control.word import FETCH, Cond
from lc3hw.hdl.ports import WRITE_FIELDS


class Retirement(DatapathComponent):
    """Drives `port`, a `RetirePort`. In any microcode, a step runs from state 18 to state 18."""

    ird: In(1)
    cond: In(Cond)
    ld_ir: In(1)
    ld_reg: In(1)
    r_w: In(1)
    state: In(6)
    next_state: In(6)
    paused: In(1)
    interrupt_pending: In(1)  #: INT
    ready: In(1)  #: R
    pc: In(16)
    bus: In(16)
    dr: In(3)
    mar: In(16)
    mdr: In(16)

    def __init__(self, control: Any, port: Any, **signals_by_port: Value) -> None:
        super().__init__(control, **signals_by_port)
        self.port = port
        #: By field of the port, the writes of the step's earlier cycles.
        self.writes = {name: Signal(width, name=name) for name, width in WRITE_FIELDS.items()}

    def elaborate(self, platform: object) -> Module:
        m = Module()
        port = self.port
        m.d.comb += [
            port.valid.eq((self.next_state == FETCH) & ~self.paused),
            port.decoding.eq(self.ird),
            port.boundary.eq(self.state == FETCH),
            port.next_address.eq(self.pc),
        ]
        is_starting = port.boundary & ~self.paused
        with m.If(is_starting):
            m.d.sync += port.address.eq(self.pc)
            m.d.sync += [port.word.eq(0), port.interrupt.eq(0), port.fetched.eq(0)]
            m.d.sync += [register.eq(0) for register in self.writes.values()]
        with m.If((self.cond == Cond.INTERRUPT) & self.interrupt_pending):
            m.d.sync += port.interrupt.eq(1)
        with m.If(self.ld_ir):
            m.d.sync += [port.word.eq(self.bus), port.fetched.eq(1)]

        self._add_writes(m, m.d.sync, self.writes, Mux(is_starting, 0, self.writes["store_count"]))
        # A write in the step's last cycle bypasses the registers, to be reported with `valid`.
        outputs = {name: getattr(port, name) for name in WRITE_FIELDS}
        m.d.comb += [outputs[name].eq(register) for name, register in self.writes.items()]
        with m.If(~port.boundary):
            self._add_writes(m, m.d.comb, outputs, self.writes["store_count"])
        return m

    def _add_writes(self, m: Module, domain: Any, fields: dict[str, Any], count: Value) -> None:
        """Assign this cycle's writes to `fields`. The step has made `count` stores before them."""
        with m.If(self.ld_reg):
            domain += fields["register_write"].eq(1)
            domain += [fields["register_index"].eq(self.dr), fields["register_data"].eq(self.bus)]
        with m.If(self.ready & self.r_w & ~count.all()):
            domain += fields["store_count"].eq(count + 1)
            for index in range(2):
                with m.If(count == index):
                    domain += fields[f"store_address_{index}"].eq(self.mar)
                    domain += fields[f"store_data_{index}"].eq(self.mdr)
