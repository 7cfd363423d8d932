"""The CPU of Appendix C: connects the datapath's components and the control unit."""

from collections.abc import Mapping

from amaranth import Const, Elaboratable, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lc3hw import isa
from lc3hw.arguments import check_choice, check_type
from lc3hw.hdl.component import DatapathComponent
from lc3hw.hdl.control.retirement import Retirement
from lc3hw.hdl.control.sequencer import Microsequencer
from lc3hw.hdl.control.store import ControlStore
from lc3hw.hdl.control.word import FETCH, FIELDS, Micro, Microcode, TableMux
from lc3hw.hdl.datapath.access_control import AccessControl
from lc3hw.hdl.datapath.address_adder import AddressAdder
from lc3hw.hdl.datapath.alu import ALU
from lc3hw.hdl.datapath.bus import Bus
from lc3hw.hdl.datapath.ir import InstructionRegister
from lc3hw.hdl.datapath.mar_mdr import MemoryInterface
from lc3hw.hdl.datapath.pc import ProgramCounter
from lc3hw.hdl.datapath.psr import StatusRegister
from lc3hw.hdl.datapath.register_file import RegisterFile
from lc3hw.hdl.datapath.stack_pointers import StackPointers
from lc3hw.hdl.datapath.vector import VectorRegister
from lc3hw.hdl.extension import ExtensionHardware, Extensions
from lc3hw.hdl.ports import InterruptPort, MemoryPort, PanelPort, Register, RetirePort


def check_microcode_types(microcode: Microcode) -> None:
    """Raise unless `microcode` maps integers to `Micro` rows whose signals are integers."""
    check_type("microcode", microcode, Mapping, "a mapping from states to Micro rows")
    for state, row in microcode.items():
        check_type("microcode", state, int, "keyed by integer states")
        check_type(f"microcode[{state}]", row, Micro, "a Micro")
        for name in (field.attribute for field in FIELDS):
            value = getattr(row, name)
            check_type(f"microcode[{state}].{name}", value, int, "an integer")


class CPU(wiring.Component):
    """An LC-3 of either edition, running the book's microcode or the one given.

    It comes out of reset in state 18 and user mode, with PC and Saved_SSP at x3000 and Z set.
    """

    memory: Out(MemoryPort)
    interrupt: In(InterruptPort)
    protect: In(1)  #: turns on the 3rd edition's access control
    pause: In(1)  #: finish this step, then wait in state 18
    paused: Out(1)
    panel: In(PanelPort)
    retire: Out(RetirePort)
    state: Out(6, init=FETCH)
    psr: Out(16)
    store_psr: In(1)  #: load the PSR from MDR: for a system that gives the PSR an address

    def __init__(
        self, edition: int = 3, microcode: Microcode | None = None, extensions: Extensions = ()
    ) -> None:
        self.edition = edition = check_choice("edition", edition, isa.EDITIONS)
        self.added = added = ExtensionHardware(edition, extensions)
        if microcode is not None:
            check_microcode_types(microcode)
        self.microcode = added.resolve_microcode(microcode)
        super().__init__()

        self.control_store = ControlStore(
            self.microcode, added.control_fields, state=self.state, paused=self.paused
        )
        control = self.control = self.control_store.control
        bus = self.bus = Signal(16, name="bus")
        adder_out = Signal(16)
        self.interrupt_pending = Signal(name="int")
        panel = self.panel

        def is_preset(register: Register) -> Value:
            return panel.write & (panel.select == register)

        self.instruction = InstructionRegister(control, bus=bus)
        ir = self.instruction.ir
        self.mar_mdr = MemoryInterface(control, bus=bus, read_data=self.memory.read_data)
        self.register_file = RegisterFile(
            control,
            ir=ir,
            bus=bus,
            panel_select=panel.select[:3],
            preset=panel.write & (panel.select <= Register.R7),
            preset_value=panel.write_data,
        )
        sr1_out = self.register_file.sr1_out
        self.alu = ALU(control, ir=ir, sr1_out=sr1_out, sr2_out=self.register_file.sr2_out)
        self.counter = ProgramCounter(
            control,
            bus=bus,
            adder_out=adder_out,
            preset=is_preset(Register.PC),
            preset_value=panel.write_data,
        )
        pc = self.counter.pc
        self.adder = AddressAdder(control, ir=ir, pc=pc, sr1_out=sr1_out, adder_out=adder_out)
        self.status = StatusRegister(
            control,
            bus=bus,
            interrupt_priority=self.interrupt.priority,
            preset=is_preset(Register.PSR) | self.store_psr,
            preset_value=Mux(self.store_psr, self.mar_mdr.mdr, panel.write_data),
            psr=self.psr,
        )
        self.stacks = StackPointers(
            control,
            sr1_out=sr1_out,
            preset_ssp=is_preset(Register.SAVED_SSP),
            preset_usp=is_preset(Register.SAVED_USP),
            preset_value=panel.write_data,
        )
        tied_inputs = {"tablemux": Const(TableMux.INTERRUPTS, 1)} if edition == 2 else {}
        self.vectors = VectorRegister(control, bus=bus, intv=self.interrupt.vector, **tied_inputs)
        self.access = AccessControl(control, bus=bus, user=self.status.user, protect=self.protect)
        self.gates = Bus(
            control,
            pc=pc,
            mdr=self.mar_mdr.mdr,
            alu_out=self.alu.alu_out,
            marmux_out=self.adder.marmux_out,
            table=self.vectors.table,
            vector=self.vectors.vector,
            psr=self.psr,
            spmux_out=self.stacks.spmux_out,
            bus=bus,
        )
        self.sequencer = Microsequencer(
            control,
            ir=ir,
            cc=self.status.cc,
            ready=self.memory.ready,
            user=self.status.user,
            interrupt=self.interrupt_pending,
            acv=self.access.acv,
            state=self.state,
        )
        self.retirement = Retirement(
            control,
            self.retire,
            state=self.state,
            next_state=self.sequencer.next_state,
            paused=self.paused,
            interrupt_pending=self.interrupt_pending,
            ready=self.memory.ready,
            pc=pc,
            bus=bus,
            dr=self.register_file.dr,
            mar=self.mar_mdr.mar,
            mdr=self.mar_mdr.mdr,
        )
        self.gates.added_gates = added.gates
        for component in vars(self).values():
            if isinstance(component, DatapathComponent):
                component.added_inputs = added.mux_inputs

    def elaborate(self, platform: object) -> Module:
        m = Module()
        for name, component in vars(self).items():
            if isinstance(component, Elaboratable):
                m.submodules[name] = component

        m.submodules.extensions = self.added.m
        if self.added.extensions:
            self._connect_extensions(m)

        request = self.interrupt
        m.d.comb += [
            self.interrupt_pending.eq(request.request & (request.priority > self.status.priority)),
            self.paused.eq(self.pause & (self.state == FETCH)),
            self.memory.enable.eq(self.control.mio_en),
            self.memory.write.eq(self.control.r_w),
            self.memory.address.eq(self.mar_mdr.mar),
            self.memory.write_data.eq(self.mar_mdr.mdr),
        ]

        panel_registers = {
            Register.PC: self.counter.pc,
            Register.PSR: self.psr,
            Register.SAVED_SSP: self.stacks.saved_ssp,
            Register.SAVED_USP: self.stacks.saved_usp,
        }
        with m.Switch(self.panel.select):
            for register, value in panel_registers.items():
                with m.Case(register):
                    m.d.comb += self.panel.read_data.eq(value)
            with m.Default():
                m.d.comb += self.panel.read_data.eq(self.register_file.panel_out)
        return m

    def _connect_extensions(self, m: Module) -> None:
        added = self.added
        m.d.comb += [
            added.ir.eq(self.instruction.ir),
            added.pc.eq(self.counter.pc),
            added.mar.eq(self.mar_mdr.mar),
            added.mdr.eq(self.mar_mdr.mdr),
            added.bus.eq(self.bus),
            added.sr1_out.eq(self.register_file.sr1_out),
            added.sr2_out.eq(self.register_file.sr2_out),
            added.sr2mux_out.eq(self.alu.sr2mux_out),
            added.alu_out.eq(self.alu.alu_out),
            added.adder_out.eq(self.adder.adder_out),
            added.psr.eq(self.psr),
        ]
        for field in added.fields:
            m.d.comb += added.signals[field.name].eq(getattr(self.control, field.attribute))
