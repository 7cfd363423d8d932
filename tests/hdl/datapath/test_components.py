"""Each component in isolation, against values derived from the book."""

import gc

import pytest
from amaranth import Signal

from lc3hw.hdl.control import word as w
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
from tests.hdl.component_testbench import check_cycles


def test_alu():
    operands = {"sr1_out": 0xF00F, "sr2_out": 0x1FF3}
    check_cycles(
        ALU(),
        (operands | {"aluk": w.AluK.ADD}, {"alu_out": 0x1002}),
        (operands | {"aluk": w.AluK.AND}, {"alu_out": 0x1003}),
        (operands | {"aluk": w.AluK.NOT}, {"alu_out": 0x0FF0}),
        (operands | {"aluk": w.AluK.PASSA}, {"alu_out": 0xF00F}),
        (operands | {"ir": 0b1_01111}, {"sr2mux_out": 15, "alu_out": 0xF01E}),
        (operands | {"ir": 0b1_10000}, {"sr2mux_out": 0xFFF0, "alu_out": 0xEFFF}),
    )


def test_address_adder():
    input_values = {
        "pc": 0x3000,
        "sr1_out": 0xFFFF,
        "ir": 0b101_0010_0001,
        "marmux": w.MarMux.ADDER,
    }
    check_cycles(
        AddressAdder(),
        (input_values | {"addr2mux": w.Addr2Mux.ZERO}, {"marmux_out": 0x3000}),
        (input_values | {"addr2mux": w.Addr2Mux.OFFSET6}, {"marmux_out": 0x3000 - 31}),
        (input_values | {"addr2mux": w.Addr2Mux.PCOFFSET9}, {"marmux_out": 0x3000 - 223}),
        (input_values | {"addr2mux": w.Addr2Mux.PCOFFSET11}, {"marmux_out": 0x3000 - 735}),
        (input_values | {"addr1mux": w.Addr1Mux.BASE, "addr2mux": 1, "ir": 2}, {"adder_out": 1}),
        (input_values | {"marmux": w.MarMux.TRAPVECT8, "ir": 0xF0A5}, {"marmux_out": 0x00A5}),
    )


def test_register_file():
    ir = 0b0001_011_111_000_110
    check_cycles(
        RegisterFile(),
        ({"ir": ir, "bus": 33, "ld_reg": 1}, {"dr": 3, "sr1_out": 33}),
        ({"bus": 77, "ld_reg": 1, "drmux": w.DrMux.R7}, {"dr": 7}),
        ({"bus": 66, "ld_reg": 1, "drmux": w.DrMux.SP, "sr1mux": w.Sr1Mux.SP}, {"sr1_out": 66}),
        ({"ir": ir, "bus": 1, "sr1mux": w.Sr1Mux.IR_8_6}, {"sr1_out": 77, "sr2_out": 66}),
        ({"panel_select": 3}, {"panel_out": 33}),
        ({"panel_select": 3, "preset": 1, "preset_value": 5, "ir": ir}, {"sr1_out": 5}),
    )


def test_program_counter():
    input_values = {"ld_pc": 1, "bus": 0xFFFF, "adder_out": 0x1234}
    check_cycles(
        ProgramCounter(),
        (input_values | {"ld_pc": 0}, {"pc": 0x3000}),
        (input_values | {"pcmux": w.PcMux.ADDER}, {"pc": 0x1234}),
        (input_values | {"pcmux": w.PcMux.BUS}, {"pc": 0xFFFF}),
        (input_values | {"pcmux": w.PcMux.INCREMENT}, {"pc": 0}),
        ({"preset": 1, "preset_value": 0x0200}, {"pc": 0x0200}),
    )


def test_instruction_register():
    check_cycles(
        InstructionRegister(), ({"bus": 5, "ld_ir": 1}, {"ir": 5}), ({"bus": 6}, {"ir": 5})
    )


def test_mar_and_mdr():
    check_cycles(
        MemoryInterface(),
        ({"bus": 1, "read_data": 2, "ld_mar": 1}, {"mar": 1, "mdr": 0}),
        ({"bus": 3, "read_data": 4, "ld_mdr": 1}, {"mar": 1, "mdr": 3}),
        ({"bus": 5, "read_data": 6, "ld_mdr": 1, "mio_en": 1}, {"mdr": 6}),
        ({"bus": 7, "read_data": 8, "mio_en": 1}, {"mdr": 6}),
    )


def test_status_register():
    load_all = {"ld_priv": 1, "ld_priority": 1, "ld_cc": 1, "psrmux": w.PsrMux.BUS}
    check_cycles(
        StatusRegister(),
        ({"bus": 0xFFFF}, {"psr": 0x8002}),
        ({"ld_cc": 1, "bus": 0x8000}, {"psr": 0x8004}),
        ({"ld_cc": 1, "bus": 0x7FFF}, {"psr": 0x8001}),
        ({"ld_cc": 1, "bus": 0}, {"psr": 0x8002}),
        ({"ld_priv": 1, "ld_priority": 1, "interrupt_priority": 5}, {"psr": 0x0502}),
        ({"ld_priv": 1, "set_priv": 1}, {"psr": 0x8502}),
        (load_all | {"bus": 0x7FFF}, {"psr": 0x0707}),
        ({"preset": 1, "preset_value": 0xF9F8}, {"psr": 0x8100}),
    )


def test_stack_pointers():
    check_cycles(
        StackPointers(),
        ({"sr1_out": 0xFFFF, "spmux": w.SpMux.INCREMENT}, {"spmux_out": 0, "saved_ssp": 0x3000}),
        ({"sr1_out": 0, "spmux": w.SpMux.DECREMENT}, {"spmux_out": 0xFFFF}),
        ({"sr1_out": 7, "ld_saved_usp": 1, "spmux": w.SpMux.SAVED_SSP}, {"spmux_out": 0x3000}),
        ({"sr1_out": 8, "ld_saved_ssp": 1, "spmux": w.SpMux.SAVED_USP}, {"spmux_out": 7}),
        ({"preset_usp": 1, "preset_value": 1}, {"saved_ssp": 8, "saved_usp": 1}),
        ({"preset_ssp": 1, "preset_value": 2}, {"saved_ssp": 2, "saved_usp": 1}),
    )


def test_table_and_vector():
    load = {"ld_vector": 1, "tablemux": w.TableMux.INTERRUPTS, "intv": 0x80, "bus": 0xF025}
    check_cycles(
        VectorRegister(),
        (load | {"tablemux": w.TableMux.TRAPS}, {"table": 0, "vector": 0x25}),
        (load | {"ld_vector": 0}, {"table": 0, "vector": 0x25}),
        (load | {"vectormux": w.VectorMux.INTV}, {"table": 1, "vector": 0x80}),
        (load | {"vectormux": w.VectorMux.PRIVILEGE}, {"vector": 0}),
        (load | {"vectormux": w.VectorMux.OPCODE}, {"vector": 1}),
        (load | {"vectormux": w.VectorMux.ACV}, {"vector": 2}),
    )


def test_access_control():
    enabled = {"ld_acv": 1, "user": 1, "protect": 1}
    check_cycles(
        AccessControl(),
        (enabled | {"bus": 0x2FFF}, {"acv": 1}),
        (enabled | {"bus": 0x3000}, {"acv": 0}),
        (enabled | {"bus": 0xFDFF}, {"acv": 0}),
        (enabled | {"bus": 0xFE00}, {"acv": 1}),
        (enabled | {"bus": 0x3000, "ld_acv": 0}, {"acv": 1}),
        (enabled | {"user": 0}, {"acv": 0}),
        (enabled | {"protect": 0}, {"acv": 0}),
    )


def test_bus():
    sources = {"mdr": 2, "alu_out": 3, "marmux_out": 4, "psr": 5, "spmux_out": 6}
    sources |= {"pc": 0x1000, "table": 1, "vector": 0x80}
    gated = {"pc": 0x1000, "mdr": 2, "alu": 3, "marmux": 4, "psr": 5, "sp": 6}
    gated |= {"vector": 0x0180, "pc_minus_1": 0x0FFF}
    cycles = [(sources | {f"gate_{gate}": 1}, {"bus": value}) for gate, value in gated.items()]
    check_cycles(Bus(), (sources, {"bus": 0}), *cycles)


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
@pytest.mark.parametrize("name, width", [("sr1_out", 8), ("sr3_out", 16)])
def test_a_signal_must_match_a_port_name_and_width(name, width):
    with pytest.raises(TypeError, match=f"ALU has no {width}-bit port '{name}'"):
        ALU(**{name: Signal(width)})
    gc.collect()  # so that Amaranth warns of the unused component now, while that is expected
