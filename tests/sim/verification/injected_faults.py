"""Faults to inject into a `Computer`'s components. In Amaranth, the last assignment wins."""

from contextlib import contextmanager
from operator import attrgetter
from unittest import mock

from amaranth import Mux, Signal

from lc3hw import isa
from lc3hw.hdl import Computer
from lc3hw.hdl.control.word import AluK, Cond, SpMux, VectorMux
from lc3hw.sim.engines.rtl import engine, testbench

FAULTY_COMPUTERS = {}


def inject_fault(component, fault):
    """Make `component.elaborate` also call `fault(m, component)` on its module."""
    elaborate = component.elaborate

    def elaborate_with_fault(platform):
        m = elaborate(platform)
        fault(m, component)
        return m

    component.elaborate = elaborate_with_fault


def register_fault(path):
    """Return a decorator that adds a fault, in the component at `path`, to FAULTY_COMPUTERS."""

    def decorate(fault):
        def create_computer():
            faulty_computer = Computer(3)
            inject_fault(attrgetter(path)(faulty_computer) if path else faulty_computer, fault)
            return faulty_computer

        FAULTY_COMPUTERS[fault.__name__] = create_computer
        return fault

    return decorate


@register_fault("cpu.alu")
def imm5_is_not_sign_extended(m, component):
    with m.If(component.ir[isa.IMMEDIATE.bits]):
        m.d.comb += component.sr2mux_out.eq(component.ir[isa.IMM5.bits])


@register_fault("cpu.alu")
def one_operand_pair_has_a_wrong_sum(m, component):
    with m.If(
        (component.aluk == AluK.ADD)
        & (component.sr1_out == 0x1234)
        & (component.sr2mux_out == 0xBEEF)
    ):
        m.d.comb += component.alu_out.eq(0)


@register_fault("cpu.adder")
def the_address_adder_loses_a_carry(m, component):
    m.d.comb += component.adder_out[9:].eq(component.addr1mux_out[9:] + component.addr2mux_out[9:])


@register_fault("cpu.counter")
def pc_does_not_wrap(m, component):
    with m.If(component.pc == isa.WORD):
        m.d.sync += component.pc.eq(component.pc)


@register_fault("cpu.register_file")
def r0_reads_as_zero(m, component):
    with m.If(component.sr1 == 0):
        m.d.comb += component.sr1_out.eq(0)


@register_fault("cpu.status")
def x8000_is_positive(m, component):
    with m.If(component.ld_cc & (component.bus == 0x8000)):
        m.d.sync += component.cc.eq(isa.P)


@register_fault("cpu.status")
def handler_entry_increments_odd_priorities(m, component):
    with m.If(component.ld_priv & ~component.ld_priority):
        m.d.sync += component.priority.eq(component.priority + component.priority[0])


@register_fault("cpu.stacks")
def the_saved_pointers_are_exchanged(m, component):
    with m.If(component.spmux == SpMux.SAVED_SSP):
        m.d.comb += component.spmux_out.eq(component.saved_usp)


@register_fault("cpu.access")
def xfe00_is_not_protected(m, component):
    with m.If(component.ld_acv & (component.bus == isa.DEVICE_SPACE)):
        m.d.sync += component.acv.eq(0)


@register_fault("cpu.vectors")
def an_access_violation_has_the_wrong_vector(m, component):
    with m.If(component.vectormux == VectorMux.ACV):
        m.d.comb += component.vectormux_out.eq(isa.PRIVILEGE_VECTOR)


@register_fault("cpu.mar_mdr")
def mdr_accumulates_invalid_read_data(m, component):
    m.d.sync += (has_waited := Signal()).eq(component.mio_en)
    with m.If(component.ld_mdr & component.mio_en & has_waited):
        m.d.sync += component.mdr.eq(component.mdr | component.read_data)


@register_fault("cpu.sequencer")
def nzp_000_branches(m, component):
    with m.If(component.ld_ben & (component.ir[isa.NZP.bits] == 0)):
        m.d.sync += component.ben.eq(1)


@register_fault("cpu.sequencer")
def r_is_not_waited_for(m, component):
    with m.If(component.cond == Cond.READY):
        m.d.comb += component.next_state.eq(component.j | 2)


@register_fault("cpu")
def an_equal_priority_interrupts(m, component):
    request = component.interrupt
    m.d.comb += component.interrupt_pending.eq(
        request.request & (request.priority >= component.status.priority)
    )


@register_fault("keyboard")
def kbdr_does_not_hold_the_last_key(m, component):
    m.d.comb += component.kbdr.eq(Mux(component.keys.valid, component.keys.payload, 0))


@register_fault("display")
def a_character_is_sent_in_every_cycle_of_a_store(m, component):
    m.d.comb += component.characters.valid.eq(component.storing)


@register_fault("")
def a_key_is_taken_before_the_load_ends(m, component):
    access = component.cpu.memory
    m.d.comb += component.keyboard.read_kbdr.eq(
        access.enable & ~access.write & (access.address == isa.KBDR)
    )


@contextmanager
def use_fault(name):
    """Within the block, new hardware engines have the fault `name`."""
    with mock.patch.object(testbench, "Computer", lambda *_: FAULTY_COMPUTERS[name]()):
        with mock.patch.object(engine, "build_model", engine.build_model.__wrapped__):  # uncached
            yield
